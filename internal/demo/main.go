// Command demo starts churnq-ingest on an embedded ClickHouse, replays the recorded
// audit events through its webhook as if they had just happened, and runs churnq.
//
// Its argument is the folder of the built programs. `make demo` runs it.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/churnq/churnq/internal/recording"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[len(os.Args)-1])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, bin string) (err error) {
	events, err := recording.Load("testdata/audit/corpus")
	if err != nil {
		return err
	}
	dataDir, err := os.MkdirTemp("", "churnq-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, program), args...)
		// The user's own settings must not steer recorded events into a real store.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CHURNQ_") })
		cmd.Env = append(cmd.Env, "CHURNQ_DATA_DIR="+dataDir, "XDG_CONFIG_HOME="+dataDir)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd
	}

	address, err := freeAddress()
	if err != nil {
		return err
	}
	fmt.Printf("$ churnq-ingest --listen %s &\n", address)
	service := command("churnq-ingest", "--listen", address, "--log-level", "warn")
	if err := service.Start(); err != nil {
		return err
	}
	defer func() {
		_ = service.Process.Signal(os.Interrupt) // if it has ended already, Wait says how
		err = errors.Join(err, service.Wait())
	}()

	if err := replay(ctx, "http://"+address, events); err != nil {
		return err
	}
	for _, args := range [][]string{{"top", "--since", "1h"}, {"explain", "--limit", "1"}} {
		fmt.Printf("\n$ churnq %s\n", strings.Join(args, " "))
		if err := command("churnq", args...).Run(); err != nil {
			return err
		}
	}
	return nil
}

// replay posts the events in the apiserver's batches, and waits until they are stored.
func replay(ctx context.Context, url string, events recording.Events) error {
	if err := await(ctx, url+"/readyz", ""); err != nil {
		return err
	}
	fmt.Printf("# Posting %d audit events, recorded from a real control plane, to %s/audit\n", len(events), url)
	const batchSize = 400
	for batch := range slices.Chunk(events.EndingAt(time.Now()), batchSize) {
		if _, err := call(ctx, http.MethodPost, url+"/audit", batch.List()); err != nil {
			return err
		}
	}
	return await(ctx, url+"/metrics", "\nchurnq_spool_backlog_bytes 0\n")
}

// await polls until a reply is a success that holds the text.
func await(ctx context.Context, url, text string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		reply, err := call(ctx, http.MethodGet, url, nil)
		if err == nil && strings.Contains(reply, text) {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", url, errors.Join(ctx.Err(), err))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func call(ctx context.Context, method, url string, body []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, reply)
	}
	return string(reply), err
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
