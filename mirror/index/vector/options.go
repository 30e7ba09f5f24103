package vector

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Metric is how an index measures nearness.
type Metric uint8

// The metrics.
const (
	Euclidean Metric = iota
	Cosine
	InnerProduct
)

// String returns the metric as distance_method names it.
func (m Metric) String() string { return [...]string{"Euclidean", "Cosine", "InnerProduct"}[m] }

// The codes that a graph can hold.
const (
	fp32       = "fp32"
	fp16       = "fp16"
	sq8        = "sq8"
	sq8Uniform = "sq8_uniform"
	rabitq     = "rabitq"
	rabitq4    = "rabitq4"
)

// Config is an index's definition, with every default filled in.
type Config struct {
	Method     catalog.IndexMethod
	Column     catalog.ColumnID
	Metric     Metric
	Dimensions int

	quantization string
	// degree is the most links that a node has, and construction the width of the search that finds them.
	degree, construction int
	// lists is 0 where the number of rows decides. subvectors is the size of a product code.
	lists, subvectors int
	// threads is 0 for as many as there are cores.
	threads int
}

// option is one setting of an index, under the names that Hologres, pgvector and Paimon have for it.
type option struct {
	names []string
	// method is the one that takes the option, or empty for both.
	method catalog.IndexMethod
	// apply returns what the value should have been, or "" if it is good.
	apply func(c *Config, name, value string) (want string)
}

var options = []option{
	{[]string{"distance_method", "metric", "distance.metric"}, "", setMetric},
	{[]string{"dimension", "dimensions"}, "", integer(1, types.MaxDimensions, func(c *Config, n int) { c.Dimensions = n })},
	{[]string{"builder_thread_count", "build_thread_count"}, "", integer(1, 1024, func(c *Config, n int) { c.threads = n })},
	{[]string{"base_quantization_type"}, catalog.HGraph, func(c *Config, _, value string) string {
		c.quantization = value
		return oneOf(value, fp32, fp16, sq8, sq8Uniform, rabitq, rabitq4)
	}},
	{[]string{"max_degree", "m"}, catalog.HGraph, func(c *Config, name, value string) string {
		if name == "m" {
			return integer(2, 100, func(c *Config, n int) { c.degree = 2 * n })(c, name, value)
		}
		return integer(4, 256, func(c *Config, n int) { c.degree = n })(c, name, value)
	}},
	{[]string{"ef_construction"}, catalog.HGraph, integer(4, 4000, func(c *Config, n int) { c.construction = n })},
	{[]string{"lists", "nlist"}, catalog.IVFPQ, integer(1, 32768, func(c *Config, n int) { c.lists = n })},
	{[]string{"pq_m", "pq.m", "m"}, catalog.IVFPQ, integer(1, types.MaxDimensions, func(c *Config, n int) { c.subvectors = n })},

	// What these ask for, or something more exact, is always done: docs/vector-indexes.md says how.
	{[]string{"use_reorder"}, catalog.HGraph, choice("true", "false")},
	{[]string{"precise_quantization_type"}, catalog.HGraph, choice(fp32, fp16, sq8, sq8Uniform)},
	{[]string{"precise_io_type"}, catalog.HGraph, choice("block_memory_io", "reader_io")},
	{[]string{"graph_storage_type"}, catalog.HGraph, choice("flat", "compressed")},
	{[]string{"max_total_size_to_merge_mb"}, catalog.HGraph, integer(1, 1<<30, func(*Config, int) {})},
	{[]string{"extra_columns"}, catalog.HGraph, func(*Config, string, string) string { return "" }},
}

var metricNames = map[string]Metric{
	"euclidean": Euclidean, "squaredeuclidean": Euclidean, "l2": Euclidean, "cosine": Cosine,
	"innerproduct": InnerProduct, "inner_product": InnerProduct,
}

var operatorClasses = map[string]Metric{"vector_l2_ops": Euclidean, "vector_cosine_ops": Cosine, "vector_ip_ops": InnerProduct}

const noMetric = InnerProduct + 1

func setMetric(c *Config, _, value string) string {
	var known bool
	if c.Metric, known = metricNames[value]; !known {
		return "one of Euclidean, Cosine, InnerProduct"
	}
	return ""
}

func integer(least, most int, set func(*Config, int)) func(*Config, string, string) string {
	return func(c *Config, _, value string) string {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > most {
			return "an integer from " + strconv.Itoa(least) + " to " + strconv.Itoa(most)
		}
		set(c, n)
		return ""
	}
}

func choice(values ...string) func(*Config, string, string) string {
	return func(_ *Config, _, value string) string { return oneOf(value, values...) }
}

func oneOf(value string, values ...string) string {
	if slices.Contains(values, value) {
		return ""
	}
	return "one of " + strings.Join(values, ", ")
}

// Configure validates an HGraph or IVFPQ index of a table, and returns what it means.
func Configure(def *catalog.Table, index catalog.Index) (Config, error) {
	c := Config{Method: index.Method, Column: index.Columns[0], Metric: noMetric}
	if err := c.setOptions(index); err != nil {
		return c, err
	}
	if err := c.setColumn(def.Column(c.Column), index); err != nil {
		return c, err
	}
	if err := c.setClass(index); err != nil {
		return c, err
	}
	for name := range strings.SplitSeq(index.Options["extra_columns"], ",") {
		name = strings.TrimSpace(name)
		if name != "" && !slices.ContainsFunc(def.Columns, func(c catalog.Column) bool { return c.Name == name }) {
			return c, sqlerr.New(sqlerr.UndefinedColumn, "column %q of extra_columns does not exist", name)
		}
	}
	if strings.EqualFold(index.Options["graph_storage_type"], "compressed") {
		return c, sqlerr.New(sqlerr.FeatureNotSupported, "graph_storage_type compressed is not supported").
			WithHint("A smaller max_degree makes a smaller graph.")
	}
	if c.subvectors > c.Dimensions {
		return c, sqlerr.New(sqlerr.InvalidParameterValue, "pq_m is %d, but the vectors have only %d dimensions", c.subvectors, c.Dimensions)
	}
	c.setDefaults()
	return c, nil
}

func (c *Config) setOptions(index catalog.Index) error {
	given := make([]string, len(options))
	for _, name := range slices.Sorted(maps.Keys(index.Options)) {
		at := slices.IndexFunc(options, func(o option) bool {
			return cmp.Or(o.method, c.Method) == c.Method && slices.Contains(o.names, strings.TrimPrefix(name, "ivf-pq."))
		})
		switch {
		case at < 0:
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q for an index using %s", name, index.Using())
		case given[at] != "":
			return sqlerr.New(sqlerr.InvalidParameterValue, "parameters %q and %q set the same thing", given[at], name)
		}
		given[at] = name
		if want := options[at].apply(c, name, strings.ToLower(index.Options[name])); want != "" {
			return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value %q for parameter %q", index.Options[name], name).
				WithDetail("It must be %s.", want)
		}
	}
	return nil
}

func (c *Config) setColumn(column catalog.Column, index catalog.Index) error {
	t := column.Type
	switch declared := int(t.Precision); {
	case t.IsArray && t.Kind == types.Float4:
	case t.IsArray || t.Kind != types.Vector:
		return sqlerr.New(sqlerr.DatatypeMismatch, "an index using %s needs a column of type vector or real[], but %q is %s", index.Using(), column.Name, t)
	case declared > 0 && cmp.Or(c.Dimensions, declared) != declared:
		return sqlerr.New(sqlerr.InvalidParameterValue, "the index has %d dimensions, but column %q is %s", c.Dimensions, column.Name, t)
	case declared > 0:
		c.Dimensions = declared
	}
	if c.Dimensions == 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "column %q does not have dimensions", column.Name).
			WithHint("Declare it as vector(n), or give the index the option dimension = n.")
	}
	return nil
}

func (c *Config) setClass(index catalog.Index) error {
	metric, known := operatorClasses[index.Class]
	switch {
	case index.Class == "" && c.Metric == noMetric:
		return sqlerr.New(sqlerr.UndefinedObject, "an index using %s has no default operator class", index.Using()).
			WithHint("Write vector_l2_ops, vector_cosine_ops or vector_ip_ops after the column, or give the option distance_method.")
	case index.Class == "":
	case index.Class == "vector_l1_ops":
		return sqlerr.New(sqlerr.FeatureNotSupported, "operator class vector_l1_ops is not supported")
	case !known:
		return sqlerr.New(sqlerr.UndefinedObject, "operator class %q does not exist for access method %q", index.Class, index.Using())
	case c.Metric != noMetric && c.Metric != metric:
		return sqlerr.New(sqlerr.InvalidParameterValue, "operator class %s contradicts the distance method %s", index.Class, c.Metric)
	default:
		c.Metric = metric
	}
	return nil
}

// setDefaults chooses finer codes for shorter vectors, whose errors have fewer dimensions to cancel over.
func (c *Config) setDefaults() {
	switch {
	case c.Method == catalog.IVFPQ:
		c.subvectors = cmp.Or(c.subvectors, max(c.Dimensions/4, min(c.Dimensions, 8)))
		return
	case c.quantization != "":
	case c.Dimensions <= 32:
		c.quantization = fp32
	case c.Dimensions < 128:
		c.quantization = sq8Uniform
	default:
		c.quantization = rabitq4
	}
	c.degree = cmp.Or(c.degree, 48)
	c.construction = max(cmp.Or(c.construction, 128), c.degree)
}

// format returns how a graph's codes are packed.
func (c Config) format() simd.Format {
	return map[string]simd.Format{
		rabitq: simd.Bits, rabitq4: simd.Nibbles, sq8: simd.Bytes, sq8Uniform: simd.Bytes, fp16: simd.Halves, fp32: simd.Floats,
	}[c.quantization]
}

// recordSize returns the bytes of a code and its header.
func (c Config) recordSize() int {
	if c.Method == catalog.IVFPQ {
		return simd.HeaderSize + roundUp(c.subvectors, 4)
	}
	values, size := c.format().Block()
	return simd.HeaderSize + roundUp(c.Dimensions, values)/values*size
}

// nodeSize returns the bytes of memory for each distinct vector.
func (c Config) nodeSize() int64 {
	const hashSize = 8 + 2*4 // with its slots
	links := 4 * c.degree
	return int64(c.recordSize() + max(links+links/(1<<layerBits-1), 4) + hashSize + placeSize)
}

// Size returns the bytes of memory that an index of so many rows takes, if their vectors all differ.
func (c Config) Size(rows int64) int64 { return rows * (c.nodeSize() + 4) }

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
