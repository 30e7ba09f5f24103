// Package container runs a part of the test environment under Docker. A container shares the host's network, so it
// takes the same settings, and listens on the same loopback ports, as the part does when it is a local process.
package container

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	docker "github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"

	"github.com/tarndb/tarn/testenv"
)

// Wanted reports whether parts run as containers. TESTENV_MODE is "docker" or "local"; unset, they do where a
// Docker engine answers.
func Wanted() (bool, error) {
	switch mode := os.Getenv("TESTENV_MODE"); mode {
	case "local":
		return false, nil
	case "docker":
		return true, nil
	case "":
		return engineAnswers(), nil
	default:
		return false, fmt.Errorf(`TESTENV_MODE is %q, not "local" or "docker"`, mode)
	}
}

var engineAnswers = sync.OnceValue(func() (answers bool) {
	if !engineConfigured() {
		return false
	}
	defer func() { _ = recover() }() // testcontainers panics when it finds no engine.
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return false
	}
	defer provider.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return provider.Health(ctx) == nil
})

// engineConfigured reports whether there is an engine to ask: one named by DOCKER_HOST, or a system or rootless socket.
func engineConfigured() bool {
	for _, dir := range []string{"/var/run", os.Getenv("XDG_RUNTIME_DIR")} {
		if _, err := os.Stat(filepath.Join(dir, "docker.sock")); err == nil {
			return true
		}
	}
	return os.Getenv("DOCKER_HOST") != ""
}

// Spec describes a container.
type Spec struct {
	Image string
	// Entrypoint and Command replace the image's own when they are set.
	Entrypoint, Command []string
	Env                 map[string]string
	// Files maps paths in the container to their content.
	Files map[string]string
}

// Start starts a container and returns without waiting for the server in it.
func Start(ctx context.Context, spec Spec) (Service, error) {
	request := testcontainers.ContainerRequest{
		Image: spec.Image, Entrypoint: spec.Entrypoint, Cmd: spec.Command, Env: spec.Env,
		HostConfigModifier: func(config *docker.HostConfig) { config.NetworkMode = "host" },
	}
	for path, content := range spec.Files {
		request.Files = append(request.Files,
			testcontainers.ContainerFile{Reader: strings.NewReader(content), ContainerFilePath: path, FileMode: 0o644})
	}
	started, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{ContainerRequest: request, Started: true})
	if err != nil {
		_ = testcontainers.TerminateContainer(started)
		return nil, fmt.Errorf("start %s: %w", spec.Image, err)
	}
	return service{started}, nil
}

// Service is a server in a container.
type Service interface {
	testenv.Service
	// Restart kills the server and starts it again, with the files that it has written.
	Restart(context.Context) error
}

type service struct{ container testcontainers.Container }

func (s service) Stop() { _ = testcontainers.TerminateContainer(s.container) }

func (s service) Restart(ctx context.Context) error {
	if err := s.container.Stop(ctx, new(time.Duration(0))); err != nil {
		return err
	}
	return s.container.Start(ctx)
}

func (s service) Exited() bool {
	state, err := s.container.State(context.Background())
	return err != nil || !state.Running
}

func (s service) Log() string {
	reader, err := s.container.Logs(context.Background())
	if err != nil {
		return err.Error()
	}
	defer reader.Close()
	log, _ := io.ReadAll(reader) // Part of a log is still worth showing.
	return testenv.Tail(log)
}
