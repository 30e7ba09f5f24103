package main

import (
	"errors"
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

// processorTime returns the time that a process has run, in the kernel too.
func processorTime(pid int) (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var user, kernel int64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &kernel)
	return time.Duration(user+kernel) * tick, err
}

// idleShare lets a process settle, and returns the percentage of a core that it then uses. Each takes the given time.
func idleShare(pid int, period time.Duration) (float64, error) {
	time.Sleep(period)
	before, err := processorTime(pid)
	time.Sleep(period)
	after, laterErr := processorTime(pid)
	return 100 * float64(after-before) / float64(period), errors.Join(err, laterErr)
}
