// Package parallel does numbered tasks together.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/fault"
)

// Each does n tasks, at most limit at a time, and returns when none is running. The first to fail or panic gives the
// error, and cancels the context of the others.
func Each(ctx context.Context, n, limit int, do func(ctx context.Context, i int) error) error {
	switch n {
	case 0:
		return nil
	case 1:
		return fault.Catch(func() error { return do(ctx, 0) })
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return fault.Catch(func() error { return do(ctx, i) })
		})
	}
	return group.Wait()
}
