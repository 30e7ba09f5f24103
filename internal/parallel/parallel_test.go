package parallel_test

import (
	"context"
	"testing"

	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/sqlerr"
)

func TestAPanicIsAnErrorThatStopsTheOtherTasks(t *testing.T) {
	for _, tasks := range []int{1, 2, 100} {
		err := parallel.Each(t.Context(), tasks, 2, func(ctx context.Context, i int) error {
			if i == 0 {
				panic("a damaged file")
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if !sqlerr.Is(err, sqlerr.InternalError) {
			t.Errorf("%d tasks end with %v, want an internal error", tasks, err)
		}
	}
}
