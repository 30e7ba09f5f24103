package pgcatalog

import (
	"strconv"

	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, name := range []string{"pg_relation_size", "pg_table_size", "pg_total_relation_size"} {
		register(name+"(regclass) int8", relationSize)
	}
	register("pg_database_size(oid) int8", databaseSize)
	register("pg_database_size(name) int8", databaseSize)
	function.Register("pg_size_pretty(int8) text total", function.Pure1(prettySize))
	function.Register("pg_size_pretty(numeric) text", function.Map1(func(d decimal.Decimal) (string, error) {
		size, err := strconv.ParseInt(d.String(), 10, 64)
		if err != nil {
			return "", sqlerr.Unsupported("pg_size_pretty of a numeric that is not a bigint")
		}
		return prettySize(size), nil
	}))
}

func relationSize(c call) (any, error) {
	r, err := c.relation(0)
	if r == nil {
		return nil, err
	}
	return storedSize(c.scope, r), nil
}

func databaseSize(c call) (any, error) {
	if found, err := findDatabase(c, 0); found == nil {
		return nil, err
	}
	var size int64
	for _, r := range c.Relations {
		size += storedSize(c.scope, r)
	}
	return size, nil
}

// prettySize uses the least unit in which a size is under 10,240, and rounds halves away from zero.
func prettySize(size int64) string {
	const limit = 10 << 10
	if -limit < size && size < limit {
		return strconv.FormatInt(size, 10) + " bytes"
	}
	units := []string{"kB", "MB", "GB", "TB", "PB"}
	for halves := size / 512; ; halves, units = halves/1024, units[1:] {
		if rounded := halves/2 + halves%2; -limit < rounded && rounded < limit || len(units) == 1 {
			return strconv.FormatInt(rounded, 10) + " " + units[0]
		}
	}
}
