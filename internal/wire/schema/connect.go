package schema

import (
	"encoding/json"
	"fmt"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// connectSchema is a schema as Kafka Connect's JSON converter writes it.
type connectSchema struct {
	Field      string          `json:"field"`
	Type       string          `json:"type"`
	Name       string          `json:"name"`
	Fields     []connectSchema `json:"fields"`
	Items      *connectSchema  `json:"items"`
	Values     *connectSchema  `json:"values"`
	Parameters map[string]any  `json:"parameters"`
	Default    json.RawMessage `json:"default"`
	Optional   bool            `json:"optional"`
}

var connectTypes = map[string]Type{
	"boolean": Boolean, "int8": Int16, "int16": Int16, "int32": Int32, "int64": Int64, "float": Float, "float32": Float,
	"double": Double, "float64": Double, "string": String, "bytes": Bytes, "array": Array, "map": Map, "struct": Struct,
}

// ParseConnect reads the schema that a JSON message carries.
func ParseConnect(text []byte) (*Node, error) {
	var parsed connectSchema
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, sqlerr.New(sqlerr.DataException, "the message's schema is not one of Kafka Connect: %w", err)
	}
	return parsed.node(), nil
}

func (c *connectSchema) node() *Node {
	if c == nil {
		return new(Node)
	}
	n := &Node{Type: connectTypes[c.Type], Name: c.Name}
	switch n.Type {
	case Array:
		n.Items = c.Items.node()
	case Map:
		n.Items = c.Values.node()
	}
	for _, f := range c.Fields {
		n.Fields = append(n.Fields, Field{f.Field, f.node(), f.Default, f.Optional})
	}
	n.interpret(spellAll(c.Parameters))
	return n
}

func spellAll(parameters map[string]any) map[string]string {
	texts := make(map[string]string, len(parameters))
	for name, value := range parameters {
		texts[name] = fmt.Sprint(value)
	}
	return texts
}
