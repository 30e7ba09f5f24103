package testenv

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	logTailBytes = 8 << 10
	stopTimeout  = 30 * time.Second
)

// Process is a server that runs as a child process. On Linux it does not outlive its parent.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	stop    os.Signal
	exited  chan struct{}
}

// StartProcess starts cmd with its output appended to the file at logPath. Stop sends it the given signal.
func StartProcess(cmd *exec.Cmd, logPath string, stop os.Signal) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, logPath: logPath, stop: stop, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The outcome stays in cmd.ProcessState.
		close(p.exited)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Kill sends SIGKILL and waits until the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.exited
}

// Stop asks the process to end, and kills it if it has not after half a minute.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(p.stop)
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		p.Kill()
	}
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// ExitCode returns the status of a process that has ended, or -1 if it still runs or a signal ended it.
func (p *Process) ExitCode() int {
	if !p.Exited() {
		return -1
	}
	return p.cmd.ProcessState.ExitCode()
}

// Log returns the last lines that the process printed.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return Tail(log)
}

// Tail returns the last few kilobytes of a log.
func Tail(log []byte) string {
	return string(log[max(0, len(log)-logTailBytes):])
}

// Output runs cmd to its end and returns its standard output. An error quotes what it printed.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		printed := strings.TrimSpace(Tail(stdout.Bytes()) + Tail(stderr.Bytes()))
		return stdout.String(), fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, printed)
	}
	return stdout.String(), nil
}

// Await calls ready until it succeeds. It gives up, quoting the server's log, when the server exits or three minutes pass.
func Await(ctx context.Context, name string, server Service, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for start := time.Now(); ; {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		if server.Exited() {
			return fmt.Errorf("%s exited before it was ready:\n%s", name, server.Log())
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w\n%s", name, err, server.Log())
		case <-time.After(5*time.Millisecond + time.Since(start)/50): // Waits overshoot by about 2%.
		}
	}
}

// EnvironWithout returns this process's environment, less the variables whose names start with prefix.
func EnvironWithout(prefix string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, prefix) })
}
