package tarn

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tarndb/tarn/testenv"
)

// Worker is a `tarn worker`. Its Kill is a crash and its Stop a clean shutdown.
type Worker struct {
	*testenv.Process
	dir string
}

// StartWorker starts a worker on a new data directory, with flags such as --brokers and --shared, and waits until it
// can be given jobs.
func StartWorker(ctx context.Context, flags ...string) (*Worker, error) {
	path, err := Binary()
	if err != nil {
		return nil, err
	}
	w := &Worker{}
	if w.dir, err = os.MkdirTemp("", "testenv-worker-"); err != nil {
		return nil, err
	}
	cmd := exec.Command(path, append([]string{"worker"}, flags...)...)
	cmd.Dir, cmd.Env = w.dir, environ()
	if w.Process, err = testenv.StartProcess(cmd, filepath.Join(w.dir, "log"), syscall.SIGTERM); err == nil {
		err = testenv.Await(ctx, "tarn worker", w.Process, w.ready)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Worker) ready(context.Context) error {
	if !strings.Contains(w.Log(), "\tready\t") {
		return errors.New("it has not joined the group")
	}
	return nil
}

// Close kills the worker and removes its files.
func (w *Worker) Close() {
	if w.Process != nil {
		w.Kill()
	}
	_ = os.RemoveAll(w.dir)
}
