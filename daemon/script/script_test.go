package script

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

func TestStatementsEndAtSemicolonsOutsideQuotesAndComments(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                   nil,
		" ;; -- a;\n/* b; /* c; */ d; */":    nil,
		"\uFEFFa; b\n;\n\nc":                 {"1 a", "1 b", "4 c"},
		`a 'x;''y' "z;"; b`:                  {`1 a 'x;''y' "z;"`, "1 b"},
		`a E'\';''\';'; like'\'; b`:          {`1 a E'\';''\';'`, `1 like'\'`, "1 b"},
		"a $$;$$ $x$ $$; $x$ $1 b$c$; d":     {"1 a $$;$$ $x$ $$; $x$ $1 b$c$", "1 d"},
		"a (b; c) -- ;\n/* ; */ d; e":        {"1 a (b; c) -- ;\n/* ; */ d", "2 e"},
		"a 'open;\nstill":                    {"1 a 'open;\nstill"},
		"a; /* open":                         {"1 a", "1 /*"},
		"\\q\na":                             {`1 \q`, "2 a"},
		"COPY t FROM stdin;\n1;\n2\n\\.\nb;": {"1 COPY t FROM stdin <1;\n2\n>", "5 b"},
	} {
		var got []string
		reader := NewReader(strings.NewReader(text))
		for statement, err := reader.Next(); err == nil; statement, err = reader.Next() {
			line := fmt.Sprint(statement.Line, " ", statement.Text)
			if statement.Data != nil {
				data, _ := io.ReadAll(statement.Data)
				line += " <" + string(data) + ">"
			}
			got = append(got, line)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTableAlignsAsPsqlDoes(t *testing.T) {
	got := Table(&pgconn.Result{
		FieldDescriptions: []pgconn.FieldDescription{{Name: "city", DataTypeOID: pgtype.TextOID}, {Name: "n", DataTypeOID: pgtype.Int8OID}},
		Rows:              [][][]byte{{[]byte("大阪"), []byte("7")}, {[]byte("Lisbon"), []byte("123")}, {nil, nil}},
	})
	const want = "  city  |  n\n--------+-----\n 大阪   |   7\n Lisbon | 123\n        |\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
