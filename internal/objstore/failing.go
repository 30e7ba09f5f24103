package objstore

import (
	"context"
	"io"
)

// Failing returns a store whose every request fails with err. It stands in for one that could not be opened.
func Failing(err error) Store { return failing{err} }

type failing struct{ err error }

func (f failing) Get(context.Context, string) ([]byte, error)              { return nil, f.err }
func (f failing) ReadAt(context.Context, Object, []byte, int64) error      { return f.err }
func (f failing) Stat(context.Context, string) (Object, error)             { return Object{}, f.err }
func (f failing) List(context.Context, string, bool) ([]Object, error)     { return nil, f.err }
func (f failing) Put(context.Context, string, []byte) error                { return f.err }
func (f failing) Upload(context.Context, string, io.ReaderAt, int64) error { return f.err }
func (f failing) Delete(context.Context, string) error                     { return f.err }
func (failing) Remote() bool                                               { return true }
