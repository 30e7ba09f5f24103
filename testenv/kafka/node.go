package kafka

import (
	"context"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/container"
)

//go:embed pom.xml
var pom string

// program describes a Java server so that one script starts it both in a container and as a local process.
type program struct {
	image, imageClassPath string
	// properties returns the server's settings, given a directory that it may write.
	properties func(dir string) string
	// script is run by sh, with CLASSPATH set and the path of the settings in $1. It must exec the server.
	script string
}

// node is a running program.
type node struct {
	testenv.Service
	dir string
	// restart kills the program and starts it again, with the files that it has written.
	restart func(context.Context) error
}

func startNode(ctx context.Context, p program) (*node, error) {
	contained, err := container.Wanted()
	if err != nil {
		return nil, err
	}
	if !contained {
		return startLocalNode(ctx, p)
	}
	const settings = "/tmp/server.properties"
	service, err := container.Start(ctx, container.Spec{
		Image: p.image, Entrypoint: []string{"sh", "-c"}, Command: []string{p.script, "sh", settings},
		Env:   map[string]string{"CLASSPATH": p.imageClassPath},
		Files: map[string]string{settings: p.properties("/tmp")},
	})
	if err != nil {
		return nil, err
	}
	return &node{Service: service, restart: service.Restart}, nil
}

func startLocalNode(ctx context.Context, p program) (n *node, err error) {
	if _, err := testenv.Program("java"); err != nil {
		return nil, err
	}
	classPath, err := testenv.Jars(ctx, pom)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "testenv-kafka-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	settings := filepath.Join(dir, "server.properties")
	if err := os.WriteFile(settings, []byte(p.properties(dir)), 0o600); err != nil {
		return nil, err
	}
	n = &node{dir: dir}
	n.restart = func(context.Context) error {
		if n.Service != nil {
			n.Stop()
		}
		cmd := exec.Command("sh", "-c", p.script, "sh", settings)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CLASSPATH="+classPath)
		process, err := testenv.StartProcess(cmd, filepath.Join(dir, "log"), os.Kill)
		if err == nil {
			n.Service = process
		}
		return err
	}
	if err := n.restart(ctx); err != nil {
		return nil, err
	}
	return n, nil
}

// close stops the program and removes its files. A nil node is one that never started.
func (n *node) close() {
	if n != nil {
		n.Stop()
		_ = os.RemoveAll(n.dir)
	}
}
