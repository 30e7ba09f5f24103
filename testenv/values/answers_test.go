package values

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	_ "github.com/tarndb/tarn/query/function/builtin"
)

const (
	answersFile = "testdata/answers.txt"
	null        = "NULL"
	maxRows     = 8
)

// call is a function in a time zone, written "zone name type...". The name "read" only reads its argument,
// and its answer has the binary format too. The name "::" casts to the last type.
type call struct {
	zone, name string
	typeNames  []string
}

func parseCall(text string) call {
	words := strings.Fields(text)
	return call{words[0], words[1], words[2:]}
}

func parseType(name string) types.Type {
	name, isArray := strings.CutSuffix(name, "[]")
	name, modifiers, hasModifiers := strings.Cut(name, "(")
	kind, _ := types.ByName(name)
	t := types.Type{Kind: kind, IsArray: isArray}
	if hasModifiers {
		var precision, scale int
		_, _ = fmt.Sscanf(modifiers, "%d,%d", &precision, &scale) // the scale is optional
		t = t.WithMod(precision, scale)
	}
	return t
}

// answer spells the result's type and rows, or the SQLSTATE.
func (c call) answer(texts []string) string {
	zone, err := datetime.LoadZone(c.zone)
	if err != nil {
		return err.Error()
	}
	columns, err := c.run(&function.Env{Zone: zone}, texts)
	if err != nil {
		return "error " + string(sqlerr.From(err).Code)
	}
	answer := []byte(columns[0].Type.Base().String() + ":")
	for row := range columns[0].Len() {
		for _, v := range columns {
			if answer = append(answer, ' '); v.IsNull(row) {
				answer = append(answer, null...)
			} else {
				answer = codec.TextEncoder(v.Type, zone)(answer, v, row)
			}
		}
	}
	if v := columns[0]; c.name == "read" && !v.IsNull(0) {
		encode, back := codec.BinaryEncoder(v.Type), column.New(v.Type)
		data := encode(nil, v, 0)
		if err := codec.ParseBinary(back, data); err != nil || !bytes.Equal(encode(nil, back, 0), data) {
			return fmt.Sprintf("%x does not read back: %v", data, err)
		}
		answer = fmt.Appendf(answer, " = %x", data)
	}
	return string(answer)
}

func (c call) run(env *function.Env, texts []string) ([]*column.Vector, error) {
	args, argTypes := make([]*column.Vector, len(texts)), make([]types.Type, len(texts))
	for i, text := range texts {
		argTypes[i] = parseType(c.typeNames[i])
		if args[i] = column.New(argTypes[i]); text == null {
			args[i].AppendNull()
		} else if err := codec.ParseText(args[i], text, env.Zone); err != nil {
			return nil, err
		}
	}
	f, err := function.Resolve(c.name, argTypes)
	switch c.name {
	case "read":
		return args, nil
	case function.CastName:
		f, err = function.Cast(argTypes[0], parseType(c.typeNames[1]), function.Explicit)
	}
	if err != nil {
		return nil, err
	}
	if f.NewKernel != nil {
		out, err := f.NewKernel()(env, args, 1)
		return []*column.Vector{out}, err
	}
	var out []*column.Vector
	for _, c := range f.Columns {
		out = append(out, column.New(c.Type))
	}
	generator := f.NewGenerator()
	if err = generator.Start(env, args, 0); err == nil {
		_, err = generator.Next(out, maxRows)
	}
	return out, err
}

// A line of the answers is a call, or a tab and then its arguments and its answer, with tabs between.
func TestRecordedAnswersOfPostgreSQLHold(t *testing.T) {
	data, err := os.ReadFile(answersFile)
	if err != nil {
		t.Fatal(err)
	}
	var c call
	for line := range strings.SplitSeq(strings.TrimSuffix(string(data), "\n"), "\n") {
		if line[0] != '\t' {
			c = parseCall(line)
			continue
		}
		fields := strings.Split(line[1:], "\t")
		for i, field := range fields {
			fields[i] = unescape.Replace(field)
		}
		args, want := fields[:len(fields)-1], fields[len(fields)-1]
		if got := c.answer(args); got != want {
			t.Errorf("%v of %q = %s, want %s", c, args, strconv.Quote(got), strconv.Quote(want))
		}
	}
}

// The test data shows tabs and line ends as arrows.
var unescape = strings.NewReplacer("→", "\t", "↵", "\n")
