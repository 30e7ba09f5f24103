package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/query/copydata"
)

// fileRows is the part of tarn publish that sends a file.
type fileRows struct {
	format, delimiter, dateOrder, decimalMark string
	key, verbatim                             []string
}

func (r *fileRows) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.format, "format", "auto", "the file's `format`: auto, json, csv or parquet")
	flags.StringSliceVar(&r.key, "key", nil, "the `fields` that make each record's key, as a compacted topic needs")
	flags.StringVar(&r.delimiter, "delimiter", "", "the `character` between the fields of CSV")
	flags.StringVar(&r.dateOrder, "date-order", "", "the `order` of dates such as 03/04/2024 in CSV: dmy or mdy")
	flags.StringVar(&r.decimalMark, "decimal-mark", "", "the `mark` before a number's fraction in CSV: comma or point")
	flags.StringSliceVar(&r.verbatim, "verbatim", nil, "the `fields` of CSV that are text, however much they look like dates or numbers")
}

// publish sends nothing unless it can read the whole file.
func (r *fileRows) publish(ctx context.Context, command *cobra.Command, publisher *changelog.Publisher, topic, path string) error {
	file, err := openSeekable(ctx, path, command.InOrStdin())
	if err != nil {
		return err
	}
	defer file.Close()
	options := map[string]string{}
	for name, value := range map[string]string{
		"format": r.format, "delimiter": strings.Replace(r.delimiter, `\t`, "\t", 1), "date_order": r.dateOrder, "decimal_mark": r.decimalMark,
	} {
		if value != "" {
			options[name] = value
		}
	}
	stderr := command.ErrOrStderr()
	objects, err := copydata.OpenObjects(ctx, file, options, r.verbatim, func(note string) { fmt.Fprintf(stderr, "%s: %s\n", path, note) })
	keyOf := r.keyMaker()
	if err == nil && len(r.key) > 0 {
		err = objects.Each(ctx, func(object []byte) error {
			_, err := keyOf(object)
			return err
		})
	}
	if err != nil {
		failure := sqlerr.From(err)
		_, place, _ := strings.Cut(failure.Where, ", ")
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s: %s\n%s", strings.TrimSuffix(path+", "+place, ", "), failure.Message, failure.Hint)))
	}
	meter := progress{out: stderr, total: objects.Rows, begun: time.Now(), shown: time.Now()}
	sent, err := publisher.PublishRecords(ctx, topic, func(send func(key, value []byte) error) error {
		return objects.Each(ctx, func(object []byte) error {
			key, _ := keyOf(object) // Every key has been checked.
			meter.count()
			return send(key, object)
		})
	})
	if meter.end(); err != nil {
		return fmt.Errorf("%w; Kafka has acknowledged %d of %d rows", err, sent, objects.Rows)
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "sent %s rows to %s in %s\n", humanize.Comma(sent), topic, time.Since(meter.begun).Round(time.Millisecond))
	return err
}

// openSeekable opens a file that can be read twice, which a pipe is first copied to.
func openSeekable(ctx context.Context, path string, stdin io.Reader) (*os.File, error) {
	if path == "-" {
		return copydata.Spool(ctx, stdin, "")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	} else if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file, nil
	}
	defer file.Close()
	return copydata.Spool(ctx, file, "")
}

// keyMaker returns a function that gives a row's key: an object of its key fields, or nil if there are none.
func (r *fileRows) keyMaker() func(object []byte) ([]byte, error) {
	var fields []wire.Field
	for _, name := range r.key {
		fields = append(fields, wire.Field{Name: name})
	}
	scanner := wire.New(fields)
	return func(object []byte) (key []byte, _ error) {
		if len(fields) == 0 {
			return nil, nil
		}
		found, err := scanner.Scan(object)
		if err != nil {
			return nil, err
		}
		for i, token := range found.Tokens {
			if token.Kind <= wire.Null {
				return nil, fmt.Errorf("the row %s has no value for the key %q", wire.Value{Kind: wire.Object, Raw: object}, r.key[i])
			}
			key = append(append(jsonb.AppendQuoted(append(key, ','), []byte(r.key[i])), ':'), token.In(object).Raw...)
		}
		key[0] = '{'
		return append(key, '}'), nil
	}
}

// progress shows how many rows have been sent: in place at a terminal, and otherwise on a line now and then.
type progress struct {
	out          io.Writer
	done, total  int64
	begun, shown time.Time
	inPlace      bool
}

func (p *progress) count() {
	const rowsPerLook = 1024
	if p.done++; p.done%rowsPerLook != 0 {
		return
	}
	pause, end := 2*time.Second, "\n"
	if isTerminal(p.out) {
		pause, end = 100*time.Millisecond, "\r"
	}
	if time.Since(p.shown) >= pause {
		p.shown, p.inPlace = time.Now(), end == "\r"
		fmt.Fprintf(p.out, "%s of %s rows (%d%%)%s", humanize.Comma(p.done), humanize.Comma(p.total), 100*p.done/max(p.total, 1), end)
	}
}

func (p *progress) end() {
	if p.inPlace {
		fmt.Fprint(p.out, "\x1b[K")
	}
}
