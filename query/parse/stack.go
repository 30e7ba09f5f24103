package parse

// wazero keeps a call's stack at the greatest size that it has reached, and allocates as much again at each PG_TRY. So
// after one deep statement, every later one would take some sixty times as long to parse. Neither library has a way to
// shrink the stack, but go-pgquery makes a new one for a function that it finds unset.

import (
	"container/list"
	"reflect"
	"sync"
	"unsafe"
)

// keptStackBytes is the largest stack that an idle parser keeps.
const keptStackBytes = 64 << 10

//go:linkname idleParsers github.com/wasilibs/go-pgquery/parser.abiPool
var idleParsers *list.List

//go:linkname idleParsersMutex github.com/wasilibs/go-pgquery/parser.abiPoolMu
var idleParsersMutex sync.Mutex

// dropGrownStacks sees to the idle parsers. One that is busy is seen to by a later call.
func dropGrownStacks() {
	idleParsersMutex.Lock()
	defer idleParsersMutex.Unlock()
	for parser := idleParsers.Front(); parser != nil; parser = parser.Next() {
		for _, name := range [...]string{"fPgQueryParseProtobuf", "fPgQueryDeparseProtobuf"} {
			function := reflect.ValueOf(parser.Value).Elem().FieldByName(name).FieldByName("f")
			if function.IsNil() {
				continue
			}
			if stack := function.Elem().Elem().FieldByName("stack"); stack.Kind() == reflect.Slice && stack.Cap() > keptStackBytes {
				reflect.NewAt(function.Type(), unsafe.Pointer(function.UnsafeAddr())).Elem().SetZero()
			}
		}
	}
}
