package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/testenv"
)

var (
	//go:embed flink/pom.xml
	flinkPom string
	//go:embed flink/Runner.java
	flinkProgram []byte
)

// flinkRunner is a Java process that runs Runner.java.
type flinkRunner struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

// startFlink starts the process. Cancelling ctx kills it.
func startFlink(ctx context.Context) (*flinkRunner, error) {
	classPath, err := testenv.Jars(ctx, flinkPom)
	if err != nil {
		return nil, err
	}
	classes, err := testenv.Cached("flink", flinkPom+string(flinkProgram), func(dir string) error {
		source := filepath.Join(dir, "Runner.java")
		if err := os.WriteFile(source, flinkProgram, 0o600); err != nil {
			return err
		}
		_, err := testenv.Output(exec.CommandContext(ctx, "javac", "-proc:none", "-classpath", classPath, source))
		return err
	})
	if err != nil {
		return nil, err
	}
	f := &flinkRunner{cmd: exec.CommandContext(ctx, "java", "-Xms8g", "-Xmx8g", "-XX:+UseParallelGC",
		"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-classpath", classes+string(os.PathListSeparator)+classPath, "Runner")}
	f.cmd.Stderr = os.Stderr
	if f.requests, err = f.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := f.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	f.replies = bufio.NewReader(replies)
	return f, f.cmd.Start()
}

// run runs statements in a new session. It returns the final row of the last, and how long its job ran once planned.
func (f *flinkRunner) run(statements ...string) (result, time.Duration, error) {
	lines := make([]string, len(statements))
	for i, statement := range statements {
		lines[i] = strings.Join(strings.Fields(statement), " ")
	}
	if _, err := fmt.Fprintln(f.requests, strings.Join(lines, "\t")); err != nil {
		return result{}, 0, err
	}
	reply, err := f.replies.ReadString('\n')
	if err != nil {
		return result{}, 0, err
	}
	elapsed, row, _ := strings.Cut(reply, " ")
	nanoseconds, err := strconv.ParseInt(elapsed, 10, 64)
	if err != nil {
		return result{}, 0, errors.New(strings.TrimSpace(reply))
	}
	return result{csv: []byte(row)}, time.Duration(nanoseconds), nil
}

func (f *flinkRunner) close() {
	_ = f.requests.Close()
	_ = f.cmd.Wait()
}
