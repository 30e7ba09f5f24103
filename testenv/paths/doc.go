// Package paths tests which of the three paths a query on a lake table takes, and that all give the same rows.
package paths
