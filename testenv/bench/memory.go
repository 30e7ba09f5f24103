package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// peakMemory returns the most anonymous resident memory, in MiB, that a process was seen to hold while work ran.
// It needs Linux.
func peakMemory(pid int, work func() error) (float64, error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	peak, sampleErr := anonymousMemory(pid)
	for {
		select {
		case err := <-done:
			if err != nil {
				return 0, err
			}
			return peak, sampleErr
		case <-ticker.C:
			if held, err := anonymousMemory(pid); err == nil {
				peak = max(peak, held)
			}
		}
	}
}

func anonymousMemory(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, field, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes float64
	if _, err := fmt.Sscan(field, &kibibytes); err != nil {
		return 0, fmt.Errorf("read RssAnon of process %d: %w", pid, err)
	}
	return kibibytes / 1024, nil
}

// memoryGained returns the anonymous resident memory, in MiB, that a process has after some work and had not before.
func memoryGained(pid int, work func() error) (float64, error) {
	before, err := anonymousMemory(pid)
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := anonymousMemory(pid)
	return after - before, err
}
