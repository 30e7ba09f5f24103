// Package builtin registers every built-in function, operator, cast and aggregate when it is imported.
package builtin

import (
	// Each of these registers its functions.
	_ "github.com/tarndb/tarn/query/function/aggregate"
	_ "github.com/tarndb/tarn/query/function/arithmetic"
	_ "github.com/tarndb/tarn/query/function/array"
	_ "github.com/tarndb/tarn/query/function/formatting"
	_ "github.com/tarndb/tarn/query/function/fulltext"
	_ "github.com/tarndb/tarn/query/function/general"
	_ "github.com/tarndb/tarn/query/function/jsonfn"
	_ "github.com/tarndb/tarn/query/function/pattern"
	_ "github.com/tarndb/tarn/query/function/sessionfn"
	_ "github.com/tarndb/tarn/query/function/temporal"
	_ "github.com/tarndb/tarn/query/function/text"
	_ "github.com/tarndb/tarn/query/function/vectorfn"
)
