package vector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func TestOptionsAreUnderstoodOrRefused(t *testing.T) {
	def := &catalog.Table{}
	columns := map[string]catalog.ColumnID{}
	for name, columnType := range map[string]types.Type{
		"v384": types.Vector.Type().WithMod(384, 0), "v3": types.Vector.Type().WithMod(3, 0), "v": types.Vector.Type(),
		"reals": {Kind: types.Float4, IsArray: true}, "n": types.Int8.Type(),
	} {
		columns[name] = def.AddColumn(catalog.Column{Name: name, Type: columnType})
	}
	// A case is a method, a column, an operator class and options; and what they mean, or the SQLSTATE and message.
	for given, want := range map[string]string{
		"hgraph v384 vector_cosine_ops":                                         "Cosine 384 rabitq4 degree 48 width 128",
		"hgraph v3 vector_l2_ops m=16 ef_construction=64":                       "Euclidean 3 fp32 degree 32 width 64",
		"hgraph reals - distance_method=InnerProduct dimension=64 max_degree=9": "InnerProduct 64 sq8_uniform degree 9 width 128",
		"hgraph v384 - distance_method=Euclidean base_quantization_type=rabitq use_reorder=true precise_quantization_type=fp32 " +
			"precise_io_type=reader_io build_thread_count=4 max_total_size_to_merge_mb=4096 graph_storage_type=flat extra_columns=n": "Euclidean 384 rabitq ",
		"ivfpq v384 vector_ip_ops":                                    "InnerProduct 384  degree 0 width 0 lists 0 of 96",
		"ivfpq v384 - ivf-pq.distance.metric=l2 nlist=100 pq.m=48":    "lists 100 of 48",
		"hgraph n vector_l2_ops":                                      `42804 an index using hgraph needs a column of type vector or real[], but "n" is bigint`,
		"hgraph v vector_l2_ops":                                      `22023 column "v" does not have dimensions`,
		"hgraph v3 vector_l2_ops dimension=4":                         `22023 the index has 4 dimensions, but column "v3" is vector(3)`,
		"hgraph v3 -":                                                 "42704 an index using hgraph has no default operator class",
		"hgraph v3 text_ops":                                          `42704 operator class "text_ops" does not exist`,
		"hgraph v3 vector_l1_ops":                                     "0A000",
		"hgraph v3 vector_l2_ops metric=cosine":                       "22023 operator class vector_l2_ops contradicts the distance method Cosine",
		"hgraph v3 vector_l2_ops lists=4":                             `22023 unrecognized parameter "lists"`,
		"hgraph v3 vector_l2_ops m=1":                                 `22023 invalid value "1" for parameter "m"`,
		"hgraph v3 vector_l2_ops m=8 max_degree=16":                   `22023 parameters "m" and "max_degree" set the same thing`,
		"hgraph v3 vector_l2_ops base_quantization_type=sq3":          `22023 invalid value "sq3"`,
		"hgraph v3 vector_l2_ops graph_storage_type=compressed":       "0A000 graph_storage_type compressed",
		"hgraph v3 vector_l2_ops extra_columns=n,absent":              `42703 column "absent"`,
		"ivfpq v3 vector_l2_ops pq_m=4":                               "22023 pq_m is 4, but the vectors have only 3 dimensions",
		"ivfpq v3 vector_l2_ops base_quantization_type=fp32 lists=10": `22023 unrecognized parameter "base_quantization_type"`,
	} {
		words := strings.Fields(given)
		index := catalog.Index{
			Method: catalog.IndexMethod(words[0]), Columns: []catalog.ColumnID{columns[words[1]]}, Class: strings.Trim(words[2], "-"),
			Options: map[string]string{},
		}
		for _, option := range words[3:] {
			name, value, _ := strings.Cut(option, "=")
			index.Options[name] = value
		}
		c, err := Configure(def, index)
		var got string
		if err == nil {
			got = fmt.Sprintf("%s %d %s degree %d width %d lists %d of %d", c.Metric, c.Dimensions, c.quantization, c.degree, c.construction, c.lists, c.subvectors)
		} else {
			got = fmt.Sprint(sqlerr.From(err).Code, " ", sqlerr.From(err).Message)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}
