package vector

import (
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/fault"
)

// parallel calls work for each i below n, in ascending order of starts, on up to so many workers.
func parallel(workers, n int, work func(worker, i int) error) error {
	var (
		next  atomic.Int64
		group errgroup.Group
	)
	for worker := range min(workers, n) {
		group.Go(func() error {
			return fault.Catch(func() error {
				for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
					if err := work(worker, i); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	return group.Wait()
}
