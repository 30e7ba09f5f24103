package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

var avroTypes = map[string]Type{
	"null": Null, "boolean": Boolean, "int": Int32, "long": Int64, "float": Float, "double": Double, "string": String, "bytes": Bytes,
	"array": Array, "map": Map, "record": Struct, "error": Struct, "fixed": Fixed, "enum": Enum,
}

// avroParser holds the named types, by their full names.
type avroParser map[string]*Node

// ParseAvro reads Avro schemas and returns the last, which may name the types of those before it.
func ParseAvro(texts ...string) (n *Node, err error) {
	p := avroParser{}
	for _, text := range texts {
		var tree any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err = decoder.Decode(&tree); err == nil {
			n, err = p.parse(tree, "")
		}
		if err != nil {
			return nil, sqlerr.New(sqlerr.DataException, "invalid Avro schema: %w", err)
		}
	}
	return n, nil
}

func (p avroParser) parse(tree any, namespace string) (*Node, error) {
	switch tree := tree.(type) {
	case string:
		return p.parseObject(map[string]any{"type": tree}, namespace)
	case map[string]any:
		return p.parseObject(tree, namespace)
	case []any:
		union := &Node{Type: Union}
		for _, item := range tree {
			branch, err := p.parse(item, namespace)
			if err != nil {
				return nil, err
			} else if branch.Type == Union {
				return nil, fmt.Errorf("a union holds the union %v", item)
			}
			union.Branches = append(union.Branches, branch)
		}
		return union, nil
	}
	return nil, fmt.Errorf("%v is not a type", tree)
}

func (p avroParser) parseObject(object map[string]any, namespace string) (_ *Node, err error) {
	text := func(name string) string {
		if object[name] == nil {
			return ""
		}
		return fmt.Sprint(object[name])
	}
	typeName, isName := object["type"].(string)
	if !isName {
		return p.parse(object["type"], namespace)
	}
	kind, builtIn := avroTypes[typeName]
	if !builtIn {
		if named := cmp.Or(p[namespace+"."+typeName], p[typeName]); named != nil {
			return named, nil
		}
		return nil, fmt.Errorf("type %q is not defined", typeName)
	}
	n, fullName := &Node{Type: kind}, text("name")
	if kind == Struct || kind == Fixed || kind == Enum {
		if _, given := object["namespace"]; given {
			namespace = text("namespace")
		}
		if dot := strings.LastIndexByte(fullName, '.'); dot >= 0 {
			namespace = fullName[:dot]
		} else if namespace != "" {
			fullName = namespace + "." + fullName
		}
		p[fullName] = n
	}
	switch kind {
	case Int32:
		if narrow := text("connect.type"); narrow == "int8" || narrow == "int16" {
			n.Type = Int16
		}
	case Array:
		n.Items, err = p.parse(object["items"], namespace)
	case Map:
		n.Items, err = p.parse(object["values"], namespace)
	case Struct:
		err = p.parseFields(n, object["fields"], namespace)
	case Enum:
		symbols, _ := object["symbols"].([]any)
		for _, symbol := range symbols {
			n.Symbols = append(n.Symbols, fmt.Sprint(symbol))
		}
	case Fixed:
		if n.Size, err = strconv.Atoi(text("size")); err != nil || n.Size < 0 {
			err = fmt.Errorf("type %q has no size", fullName)
		}
	}
	if err != nil {
		return nil, err
	}
	given, _ := object["connect.parameters"].(map[string]any)
	parameters := spellAll(given)
	if n.Name = cmp.Or(text("connect.name"), text("logicalType"), fullName); n.Name == "decimal" {
		parameters["scale"], parameters["connect.decimal.precision"] = cmp.Or(text("scale"), "0"), text("precision")
	}
	n.interpret(parameters)
	return n, nil
}

func (p avroParser) parseFields(record *Node, list any, namespace string) error {
	fields, _ := list.([]any)
	for _, item := range fields {
		object, _ := item.(map[string]any)
		name, _ := object["name"].(string)
		n, err := p.parse(object["type"], namespace)
		if err != nil {
			return fmt.Errorf("field %q: %w", name, err)
		}
		field := Field{Name: name, Node: n, Optional: n.Type == Union}
		if value := object["default"]; value != nil {
			if field.Default, err = json.Marshal(connectForm(n, value)); err != nil {
				return err
			}
		}
		record.Fields = append(record.Fields, field)
	}
	return nil
}

// connectForm rewrites a default, whose bytes are a character each, for JSON to write them in base64.
func connectForm(n *Node, value any) any {
	n = n.Resolved()
	switch value := value.(type) {
	case string:
		if n.Type == Bytes || n.Type == Fixed {
			data := []byte{}
			for _, r := range value {
				data = append(data, byte(r))
			}
			return data
		}
	case []any:
		for i := 0; i < len(value) && n.Items != nil; i++ {
			value[i] = connectForm(n.Items, value[i])
		}
	case map[string]any:
		for _, f := range n.Fields {
			value[f.Name] = connectForm(f.Node, value[f.Name])
		}
	}
	return value
}
