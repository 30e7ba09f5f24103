package function

import (
	"encoding/binary"
	"runtime"
	"sync"
	"weak"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/types"
)

// memoLimit bounds a memo, since clients can ask for any number of type lists.
const memoLimit = 1 << 14

// memo remembers recent answers. Looking one up does not allocate.
type memo[F any] struct {
	mu      sync.RWMutex
	answers map[string]*F
}

func (m *memo[F]) get(key []byte) *F {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.answers[string(key)]
}

func (m *memo[F]) put(key []byte, answer *F) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil || len(m.answers) >= memoLimit {
		m.answers = map[string]*F{}
	}
	m.answers[string(key)] = answer
}

// interner gives one address to a key for as long as anything holds that address.
type interner[F any] struct {
	mu   sync.Mutex
	live map[string]weak.Pointer[F]
}

// intern returns the live value for key, or makes candidate that value.
func (in *interner[F]) intern(key string, candidate *F) *F {
	in.mu.Lock()
	defer in.mu.Unlock()
	if known := in.live[key].Value(); known != nil {
		return known
	}
	if in.live == nil {
		in.live = map[string]weak.Pointer[F]{}
	}
	in.live[key] = weak.Make(candidate)
	runtime.AddCleanup(candidate, in.forget, key)
	return candidate
}

func (in *interner[F]) forget(key string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.live[key].Value() == nil {
		delete(in.live, key)
	}
}

// appendKey encodes a name, types and argument names without ambiguity.
func appendKey(key []byte, name string, args []types.Type, names []string) []byte {
	key = binary.AppendUvarint(append(append(key, name...), 0), uint64(len(args)))
	for _, t := range args {
		key = append(key, byte(t.Kind), byte(branchless.Bit(t.IsArray))|byte(branchless.Bit(t.HasMod))<<1)
		if t.HasMod {
			key = binary.LittleEndian.AppendUint32(key, uint32(t.Typmod()))
		}
	}
	for _, name := range names {
		key = append(append(key, name...), 0)
	}
	return key
}
