package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarndb/tarn/testenv"
)

var (
	//go:embed peer.py
	peerProgram string
	//go:embed requirements.txt
	peerRequirements string
)

// peer is DuckDB or ClickHouse inside a Python process that runs peer.py.
type peer struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	scratch  string // removed on close
}

type peerRequest struct {
	SQL   string `json:"sql"`
	Fetch bool   `json:"fetch"`
	CSV   string `json:"csv"`
}

type peerReply struct {
	Elapsed time.Duration
	Inexact []bool
	Error   string
}

// startPeer starts a peer on the data in dir, and waits until it answers. Cancelling ctx kills it.
func startPeer(ctx context.Context, s system, dir string) (*peer, error) {
	bin, err := testenv.Python(ctx, peerRequirements)
	if err != nil {
		return nil, err
	}
	p := &peer{cmd: exec.CommandContext(ctx, filepath.Join(bin, "python"), "-c", peerProgram, strings.ToLower(string(s)), dir)}
	p.cmd.Dir, p.cmd.Stderr = dir, os.Stderr
	p.cmd.Env = append(testenv.EnvironWithout("AWS_"), "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=us-east-1")
	if p.requests, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.replies = json.NewDecoder(replies)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := p.timeQuery(ctx, "SELECT 1"); err != nil {
		p.close()
		return nil, fmt.Errorf("start %s: %w", s, err)
	}
	return p, nil
}

func (p *peer) call(request peerRequest) (reply peerReply, err error) {
	if err := json.NewEncoder(p.requests).Encode(request); err != nil {
		return reply, err
	}
	if err := p.replies.Decode(&reply); err != nil {
		return reply, err
	}
	if reply.Error != "" {
		return reply, errors.New(reply.Error)
	}
	return reply, nil
}

func (p *peer) exec(_ context.Context, sql string) error {
	_, err := p.call(peerRequest{SQL: sql})
	return err
}

func (p *peer) timeQuery(_ context.Context, sql string) (time.Duration, error) {
	reply, err := p.call(peerRequest{SQL: sql, Fetch: true})
	return reply.Elapsed, err
}

func (p *peer) query(_ context.Context, sql string) (result, error) {
	file, err := os.CreateTemp("", "bench-result-")
	if err != nil {
		return result{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	reply, err := p.call(peerRequest{SQL: sql, Fetch: true, CSV: file.Name()})
	if err != nil {
		return result{}, err
	}
	rows, err := os.ReadFile(file.Name())
	return result{csv: rows, inexact: reply.Inexact}, err
}

func (p *peer) close() {
	_ = p.requests.Close()
	_ = p.cmd.Wait()
	_ = os.RemoveAll(p.scratch)
}
