// Package browser tests the web console in Chromium. The tests have the build tag integration.
package browser
