package parse

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// walk visits a message and all those inside it, with their depths.
func walk(message protoreflect.Message, depth int, visit func(message protoreflect.Message, depth int)) {
	visit(message, depth)
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				walk(value.List().Get(i).Message(), depth+1, visit)
			}
		default:
			walk(value.Message(), depth+1, visit)
		}
		return true
	})
}

// Alike reports whether two trees differ only in their locations.
func Alike(a, b proto.Message) bool {
	a, b = proto.Clone(a), proto.Clone(b)
	clearLocation := func(message protoreflect.Message, _ int) {
		if field := message.Descriptor().Fields().ByName("location"); field != nil {
			message.Clear(field)
		}
	}
	walk(a.ProtoReflect(), 0, clearLocation)
	walk(b.ProtoReflect(), 0, clearLocation)
	return proto.Equal(a, b)
}
