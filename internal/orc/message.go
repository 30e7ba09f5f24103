package orc

import (
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is a parsed protocol buffer. Field numbers are those of orc_proto.proto in the ORC specification.
type message []messageField

type messageField struct {
	number protowire.Number
	value  uint64
	bytes  []byte
}

// parser parses messages, and remembers whether any was malformed.
type parser struct{ malformed bool }

func (p *parser) parse(data []byte) message {
	var m message
	for len(data) > 0 {
		number, wireType, n := protowire.ConsumeTag(data)
		if n < 0 {
			p.malformed = true
			return nil
		}
		data = data[n:]
		field := messageField{number: number}
		switch wireType {
		case protowire.VarintType:
			field.value, n = protowire.ConsumeVarint(data)
		case protowire.Fixed64Type:
			field.value, n = protowire.ConsumeFixed64(data)
		case protowire.BytesType:
			field.bytes, n = protowire.ConsumeBytes(data)
		default:
			n = protowire.ConsumeFieldValue(number, wireType, data)
		}
		if n < 0 {
			p.malformed = true
			return nil
		}
		m, data = append(m, field), data[n:]
	}
	return m
}

// each yields the messages of a repeated field.
func (p *parser) each(m message, number protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for _, field := range m {
			if field.number == number && !yield(p.parse(field.bytes)) {
				return
			}
		}
	}
}

// integers returns a repeated field, packed or not.
func (p *parser) integers(m message, number protowire.Number) []uint64 {
	var values []uint64
	for _, field := range m {
		if field.number != number {
			continue
		}
		if field.bytes == nil {
			values = append(values, field.value)
		}
		for data := field.bytes; len(data) > 0; {
			value, n := protowire.ConsumeVarint(data)
			if n < 0 {
				p.malformed = true
				return nil
			}
			values, data = append(values, value), data[n:]
		}
	}
	return values
}

func (m message) find(number protowire.Number) (messageField, bool) {
	for _, field := range m {
		if field.number == number {
			return field, true
		}
	}
	return messageField{}, false
}

func (m message) has(number protowire.Number) bool {
	_, found := m.find(number)
	return found
}

func (m message) unsigned(number protowire.Number) uint64 {
	field, _ := m.find(number)
	return field.value
}

func (m message) signed(number protowire.Number) int64 {
	return protowire.DecodeZigZag(m.unsigned(number))
}

func (m message) bytes(number protowire.Number) []byte {
	field, _ := m.find(number)
	return field.bytes
}

// repeated returns the byte strings, or unparsed messages, of a repeated field.
func (m message) repeated(number protowire.Number) [][]byte {
	var values [][]byte
	for _, field := range m {
		if field.number == number {
			values = append(values, field.bytes)
		}
	}
	return values
}

type fieldNumber = protowire.Number

// builder is a message that is being written.
type builder []byte

func (m *builder) unsigned(number fieldNumber, value uint64) {
	*m = protowire.AppendVarint(protowire.AppendTag(*m, number, protowire.VarintType), value)
}

func (m *builder) signed(number fieldNumber, value int64) {
	m.unsigned(number, protowire.EncodeZigZag(value))
}

func (m *builder) double(number fieldNumber, value float64) {
	*m = protowire.AppendFixed64(protowire.AppendTag(*m, number, protowire.Fixed64Type), math.Float64bits(value))
}

func (m *builder) bytes(number fieldNumber, value []byte) {
	*m = protowire.AppendBytes(protowire.AppendTag(*m, number, protowire.BytesType), value)
}

func (m *builder) packed(number fieldNumber, values ...uint64) {
	var data []byte
	for _, value := range values {
		data = protowire.AppendVarint(data, value)
	}
	if data != nil {
		m.bytes(number, data)
	}
}
