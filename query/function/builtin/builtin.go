// Package builtin registers every built-in function, operator, cast and aggregate when it is imported.
package builtin

import (
	// Each of these registers its functions.
	_ "github.com/tarndb/tarn/query/function/aggregate"
	_ "github.com/tarndb/tarn/query/function/arithmetic"
)
