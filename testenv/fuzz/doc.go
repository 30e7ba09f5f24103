// Package fuzz has the fuzz targets of the readers of files, records and search queries. They share a package so that one
// instrumented build serves them all. Whatever its input, a reader must return values that can be printed, or an error
// that is not an internal one.
package fuzz
