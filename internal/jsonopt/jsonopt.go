// Package jsonopt reads settings that are written as JSON objects, and refuses any that nobody has read.
package jsonopt

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Object is the members of an object that are yet to be read. A reader takes a member's names, of which the first is
// the usual one, and gives its default if the member is absent, null or wrong. Finish reports the first fault.
type Object struct {
	name    string
	members map[string]json.RawMessage
	*document
}

type document struct {
	subject string
	objects []*Object
	err     error
}

// Parse reads the outermost object. Errors start with the subject.
func Parse(subject, text string) (*Object, error) {
	o := &Object{document: &document{subject: subject}}
	if !json.Valid([]byte(text)) {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not valid JSON: %w", subject, json.Unmarshal([]byte(text), &o.members))
	}
	if err := json.Unmarshal([]byte(text), &o.members); err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a JSON object", subject)
	}
	o.objects = append(o.objects, o)
	return o, nil
}

// Open reads an object within the same text, which errors call by the name.
func (o *Object) Open(name string, value json.RawMessage) *Object {
	inner := &Object{name: name, document: o.document}
	if json.Unmarshal(value, &inner.members) != nil {
		o.Fail("%s must be an object", name)
	}
	o.objects = append(o.objects, inner)
	return inner
}

// Names lists the members that are yet to be read.
func (o *Object) Names() []string { return slices.Sorted(maps.Keys(o.members)) }

// Take returns a member as it is written, or nil.
func (o *Object) Take(names ...string) json.RawMessage {
	for _, name := range names {
		if value, ok := o.members[name]; ok {
			delete(o.members, name)
			return value
		}
	}
	return nil
}

// Decode reads a member into what target points at. expected describes that in errors.
func (o *Object) Decode(target any, expected string, names ...string) {
	if value := o.Take(names...); value != nil && string(value) != "null" && json.Unmarshal(value, target) != nil {
		o.Fail("%s must be %s", names[0], expected)
	}
}

// Text reads a string.
func (o *Object) Text(byDefault string, names ...string) string {
	o.Decode(&byDefault, "a string", names...)
	return byDefault
}

// Word reads one of some words in any case, of which the first is the default.
func (o *Object) Word(name string, words ...string) string {
	word := strings.ToLower(o.Text(words[0], name))
	if !slices.Contains(words, word) {
		o.Fail("%s must be %s", name, strings.Join(words, " or "))
	}
	return word
}

// Bool reads a boolean.
func (o *Object) Bool(byDefault bool, names ...string) bool {
	o.Decode(&byDefault, "true or false", names...)
	return byDefault
}

// Int reads an integer from least to most.
func (o *Object) Int(byDefault, least, most int, names ...string) int {
	n := byDefault
	if o.Decode(&n, "an integer", names...); n < least || n > most {
		o.Fail("%s must be from %d to %d", names[0], least, most)
		return byDefault
	}
	return n
}

// List reads an array. It is nil only if the member is absent or null.
func (o *Object) List(names ...string) (items []json.RawMessage) {
	o.Decode(&items, "a list", names...)
	return items
}

// Fail records that a setting is wrong.
func (o *Object) Fail(format string, args ...any) {
	o.Refuse(sqlerr.Prefix(sqlerr.New(sqlerr.InvalidParameterValue, format, args...), "%s", o.subject))
}

// Refuse records an error.
func (o *Object) Refuse(err error) {
	if o.err == nil {
		o.err = err
	}
}

// Failed reports whether any fault has been recorded.
func (o *Object) Failed() bool { return o.err != nil }

// Finish returns the first fault in the text, counting the members that nobody has read.
func (o *Object) Finish() error {
	for _, object := range o.objects {
		switch names := object.Names(); {
		case len(names) == 0:
		case object.name == "":
			o.Fail("%q is not a known member", names[0])
		default:
			o.Fail("%s has no option %q", object.name, names[0])
		}
	}
	return o.err
}
