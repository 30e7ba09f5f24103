package incremental

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/parse"
)

// dumpScript returns the statements that make a table or view, without its rows. A query is given as it was written.
func dumpScript(cat *catalog.Catalog, t *catalog.Table) (string, error) {
	name := qualifiedName(t)
	switch {
	case t.Kind == catalog.Lake || t.Kind == catalog.DeadLetters:
		return "", sqlerr.New(sqlerr.WrongObjectType, "%q is not made by a statement of its own", t.Name)
	case cat.Table(t.ID) != t:
		return "", sqlerr.New(sqlerr.WrongObjectType, "%q is a system table", t.Name)
	case t.Query == nil:
		return "CREATE TABLE " + name + " " + elementList(t) + optionList(t.Properties()) + tablespaceClause(cat, t) + ";\n" + indexStatements(t) + commentStatements(t), nil
	}
	// The query may end in a comment, which only a line break ends.
	statement, body := "CREATE VIEW "+name+" "+elementList(t), "\nAS "+t.Query.SQL
	if strings.Contains(body[strings.LastIndex(body, "\n"):], "--") {
		body += "\n"
	}
	if t.Kind == catalog.Dynamic {
		statement = "CREATE DYNAMIC TABLE " + name + " " + elementList(t)
		if t.PartitionKey != 0 {
			statement += "\nLOGICAL PARTITION BY LIST (" + columnList(t, []catalog.ColumnID{t.PartitionKey}) + ")"
		}
		if t.Mirrors != 0 {
			clause, err := mirrorsClause(cat, t)
			if err != nil {
				return "", err
			}
			statement, body = statement+clause, ""
		}
		statement += optionList(t.Properties()) + tablespaceClause(cat, t)
	}
	return "BEGIN;\n" + settingStatements(t.Query) + statement + body + ";\n" + indexStatements(t) + commentStatements(t) + "COMMIT;\n", nil
}

// tablespaceClause names the data directory only if the database would put the table elsewhere.
func tablespaceClause(cat *catalog.Catalog, t *catalog.Table) string {
	if _, elsewhere := cat.DefaultTablespace(); t.Storage.Tablespace == "" && !elsewhere {
		return ""
	}
	return "\nTABLESPACE " + parse.QuoteName(cmp.Or(t.Storage.Tablespace, catalog.LocalTablespace.Name))
}

func settingStatements(q *catalog.Query) string {
	path := make([]string, len(q.SearchPath))
	for i, schema := range q.SearchPath {
		path[i] = parse.QuoteName(schema)
	}
	if len(path) == 0 {
		path = []string{"''"}
	}
	return "SET LOCAL search_path = " + strings.Join(path, ", ") + ";\nSET LOCAL TIME ZONE " + quoteText(q.TimeZone) + ";\n"
}

// elementList gives the columns and constraints. A table with a query takes its types and its key from that.
func elementList(t *catalog.Table) string {
	var elements []string
	for _, c := range t.Visible() {
		text := parse.QuoteName(c.Name)
		if t.Query == nil {
			text += " " + typeClause(c)
		}
		if c.Default != "" {
			text += " DEFAULT (" + c.Default + ")"
		}
		if c.NotNull && t.Query == nil {
			text += " NOT NULL"
		}
		elements = append(elements, text)
	}
	if t.Query == nil && len(t.Key) > 0 {
		elements = append(elements, "CONSTRAINT "+parse.QuoteName(t.KeyName)+" PRIMARY KEY ("+columnList(t, t.Key)+")")
	}
	for _, index := range t.Indexes {
		if index.Constraint {
			elements = append(elements, "CONSTRAINT "+parse.QuoteName(index.Name)+" UNIQUE ("+columnList(t, index.Columns)+")")
		}
	}
	for _, check := range t.Checks {
		elements = append(elements, "CONSTRAINT "+parse.QuoteName(check.Name)+" CHECK ("+check.Expr+")")
	}
	return block(elements)
}

func optionList(options map[string]string) string {
	if len(options) == 0 {
		return ""
	}
	var items []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		items = append(items, parse.QuoteName(name)+" = "+quoteText(options[name]))
	}
	return "\nWITH " + block(items)
}

var serialNames = map[types.Kind]string{types.Int2: "smallserial", types.Int4: "serial", types.Int8: "bigserial"}

func typeClause(c catalog.Column) string {
	switch q := c.Sequence; {
	case c.IsIdentity():
		return fmt.Sprintf("%s GENERATED %s AS IDENTITY (START %d INCREMENT %d MINVALUE %d MAXVALUE %d)", c.Type, q.Generation, q.Start, q.Increment, q.Min, q.Max)
	case c.Generation() == catalog.Serial:
		return serialNames[c.Type.Kind]
	}
	return c.Type.String()
}

func indexStatements(t *catalog.Table) string {
	var statements strings.Builder
	for _, index := range t.Indexes {
		if index.Owner != 0 || index.Constraint || index.Property != "" {
			continue
		}
		noun, clause := "INDEX", strings.TrimPrefix(object.IndexClause(t, index), "USING btree ")
		if index.Unique {
			noun = "UNIQUE INDEX"
		}
		fmt.Fprintf(&statements, "CREATE %s %s ON %s %s;\n", noun, parse.QuoteName(index.Name), qualifiedName(t), clause)
	}
	return statements.String()
}

func commentStatements(t *catalog.Table) string {
	var statements strings.Builder
	write := func(noun, name, comment string) {
		if comment != "" {
			fmt.Fprintf(&statements, "COMMENT ON %s %s IS %s;\n", noun, name, quoteText(comment))
		}
	}
	if t.Kind == catalog.View {
		write("VIEW", qualifiedName(t), t.Comment)
	} else {
		write("TABLE", qualifiedName(t), t.Comment)
	}
	for _, c := range t.Visible() {
		write("COLUMN", qualifiedName(t)+"."+parse.QuoteName(c.Name), c.Comment)
	}
	return statements.String()
}

func mirrorsClause(cat *catalog.Catalog, t *catalog.Table) (string, error) {
	q, err := parse.Query(t.Query.SQL)
	if err != nil {
		return "", err
	}
	values, err := parse.DeparseQuery(&pg.SelectStmt{TargetList: q.TargetList, LimitOption: q.LimitOption, Op: q.Op})
	clause := "\nMIRRORS " + qualifiedName(cat.Table(t.Mirrors)) + " (" + strings.TrimPrefix(values, "SELECT ") + ")"
	if err != nil || q.WhereClause == nil {
		return clause, err
	}
	condition, err := parse.DeparseExpr(q.WhereClause)
	return clause + "\nWHERE " + condition, err
}

func columnList(t *catalog.Table, ids []catalog.ColumnID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = parse.QuoteName(t.Column(id).Name)
	}
	return strings.Join(names, ", ")
}

func block(items []string) string { return "(\n    " + strings.Join(items, ",\n    ") + "\n)" }

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
