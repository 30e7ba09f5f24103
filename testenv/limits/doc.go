// Package limits tests the real program at and past the limits of docs/limits.md, and under its memory limit.
package limits
