// Package tpch holds a workload derived from TPC-H: its tables, its 22 queries with the specification's validation
// parameters, and its data, which tpchgen-cli generates. Fixed-width text is declared varchar.
package tpch

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv"
)

var (
	// Schema creates the tables.
	//go:embed schema.sql
	Schema string
	//go:embed queries.sql
	queries string
	//go:embed requirements.txt
	requirements string
)

// Tables names the tables, each after those that it refers to.
var Tables = []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"}

// Queries returns the queries in order, for data of the given scale.
func Queries(scale float64) []string {
	fraction := strings.TrimRight(strconv.FormatFloat(0.0001/scale, 'f', 10, 64), "0")
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(queries, ":fraction", fraction)), "\n\n")
}

// Data is a directory that holds a CSV file, with a header, for each table.
type Data string

// Generate returns the data of the given scale, which is kept between runs.
func Generate(ctx context.Context, scale float64) (Data, error) {
	bin, err := testenv.Python(ctx, requirements)
	if err != nil {
		return "", err
	}
	dir, err := testenv.Cached("tpch", fmt.Sprint(requirements, scale), func(dir string) error {
		_, err := testenv.Output(exec.CommandContext(ctx, filepath.Join(bin, "tpchgen-cli"),
			"csv", "--scale-factor", fmt.Sprint(scale), "--output-dir", dir))
		return err
	})
	return Data(dir), err
}

// File returns the path of one table's file.
func (d Data) File(table string) string { return filepath.Join(string(d), table+".csv") }

// Load creates the tables in the database at url and fills them with COPY.
func (d Data) Load(ctx context.Context, url string) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, Schema).Close(); err != nil {
		return fmt.Errorf("create tables: %w", err)
	}
	for _, table := range Tables {
		if err := d.copyTable(ctx, conn, table); err != nil {
			return fmt.Errorf("load %s: %w", table, err)
		}
	}
	return nil
}

func (d Data) copyTable(ctx context.Context, conn *pgconn.PgConn, table string) error {
	file, err := os.Open(d.File(table))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = conn.CopyFrom(ctx, file, "COPY "+table+" FROM STDIN (FORMAT csv, HEADER true)")
	return err
}
