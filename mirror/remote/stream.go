package remote

import (
	"context"
	"io"
)

// stream reads a whole object in order.
type stream struct {
	*File
	ctx  context.Context
	next int
	rest []byte
}

// Stream returns a reader of the whole object that leaves the cache alone. It verifies each block that has a sum, and
// does not wait out a failure.
func (f *File) Stream(ctx context.Context) io.Reader { return &stream{File: f, ctx: ctx} }

func (s *stream) Read(p []byte) (int, error) {
	if len(s.rest) == 0 {
		if s.next == s.blocks() {
			return 0, io.EOF
		}
		blocks := min(2*requestBlocks, s.blocks()-s.next)
		data := make([]byte, s.runSize(s.next, blocks))
		if err := s.request(s.ctx, s.next, data); isLoss(err) {
			return 0, s.lost(err)
		} else if s.ctx.Err() != nil {
			return 0, s.ctx.Err()
		} else if err != nil {
			return 0, s.unreachable(err)
		}
		s.next, s.rest = s.next+blocks, data
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}
