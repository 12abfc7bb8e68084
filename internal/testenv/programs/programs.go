// Package programs runs the real churnq and churnq-ingest for end-to-end tests.
package programs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/churnq/churnq/internal/query"
	"github.com/churnq/churnq/internal/testenv"
)

// patience is only there to end a test that would hang; nothing is timed by it.
const patience = 2 * time.Minute

// Await polls until check returns nil.
func Await(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func command(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(filepath.Join(testenv.Binaries(t), program), args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// Run runs a program that must succeed, and returns its output.
func Run(t testing.TB, program string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, log bytes.Buffer
	cmd := command(t, program, args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, &log)
	}
	return out.String(), log.String()
}

// Top returns the counts of every row of `churnq top`, by the values of its groupings.
func Top(t testing.TB, by string, args ...string) map[string]query.Counts {
	t.Helper()
	out, _ := Run(t, "churnq", append([]string{"top", "--by", by, "--limit", "0", "-o", "json"}, args...)...)
	var counts struct{ Rows []query.Counts }
	var names struct{ Rows []map[string]json.RawMessage }
	if err := errors.Join(json.Unmarshal([]byte(out), &counts), json.Unmarshal([]byte(out), &names)); err != nil {
		t.Fatal(err)
	}
	rows := map[string]query.Counts{}
	for i, row := range names.Rows {
		var key []string
		for grouping := range strings.SplitSeq(by, ",") {
			key = append(key, strings.Trim(string(row[grouping]), `"`))
		}
		rows[strings.Join(key, " ")] = counts.Rows[i]
	}
	return rows
}

// Ingest is a churnq-ingest that can be killed and started again.
type Ingest struct {
	t       testing.TB
	Addr    string
	DataDir string
	args    []string
	log     string
	cmd     *exec.Cmd
}

// StartIngest starts churnq-ingest on a port and a data folder of its own. It does not wait for it.
func StartIngest(t testing.TB, args ...string) *Ingest {
	t.Helper()
	i := &Ingest{t: t, Addr: testenv.FreeAddr(t), DataDir: t.TempDir(), log: filepath.Join(t.TempDir(), "log")}
	i.args = append([]string{"--listen", i.Addr, "--data-dir", i.DataDir}, args...)
	t.Cleanup(func() {
		if i.cmd != nil {
			i.Stop()
		}
		if log := i.Log(); t.Failed() {
			t.Logf("churnq-ingest %s:\n%s", i.Addr, log[max(len(log)-4000, 0):])
		}
	})
	i.Start()
	return i
}

// Start starts it again after Kill or Stop.
func (i *Ingest) Start() {
	i.t.Helper()
	log, err := os.OpenFile(i.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		i.t.Fatal(err)
	}
	defer log.Close()
	i.cmd = command(i.t, "churnq-ingest", i.args...)
	i.cmd.Stderr = log
	if err := i.cmd.Start(); err != nil {
		i.t.Fatal(err)
	}
}

// Kill is kill -9. The service must not have ended by itself.
func (i *Ingest) Kill() {
	i.t.Helper()
	_ = i.cmd.Process.Kill() // Wait tells whether it was still running
	if err := i.cmd.Wait(); i.cmd.ProcessState.Exited() {
		i.t.Errorf("churnq-ingest had ended by itself: %v", err)
	}
	i.cmd = nil
}

// Stop interrupts it, and expects a clean exit.
func (i *Ingest) Stop() {
	i.t.Helper()
	// It cannot handle a signal before it has started.
	Await(i.t, func() error { _, err := i.get("/healthz"); return err })
	if err := errors.Join(i.cmd.Process.Signal(os.Interrupt), i.cmd.Wait()); err != nil {
		i.t.Errorf("stopping churnq-ingest: %v", err)
	}
	i.cmd = nil
}

// Log returns all that it has logged.
func (i *Ingest) Log() string {
	log, _ := os.ReadFile(i.log) // it is only missing if Start failed
	return string(log)
}

// Ready waits for /readyz.
func (i *Ingest) Ready() *Ingest {
	i.t.Helper()
	Await(i.t, func() error { _, err := i.get("/readyz"); return err })
	return i
}

func (i *Ingest) get(path string) (string, error) {
	return reply(http.Get("http://" + i.Addr + path)) //nolint:bodyclose // reply closes it
}

// Post sends a body once.
func (i *Ingest) Post(path string, body []byte) error {
	_, err := reply(http.Post("http://"+i.Addr+path, "application/json", bytes.NewReader(body))) //nolint:bodyclose // reply closes it
	return err
}

// Deliver sends a body until it is acknowledged, as an apiserver does. It may be called from any goroutine.
func (i *Ingest) Deliver(path string, body []byte) {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := i.Post(path, body)
		if err == nil || i.t.Context().Err() != nil {
			return
		}
		if time.Now().After(deadline) {
			i.t.Errorf("never acknowledged: %v", err)
			return
		}
	}
}

func reply(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// Metric sums the series whose line starts with the prefix.
func (i *Ingest) Metric(prefix string) (sum float64) {
	i.t.Helper()
	var page string
	Await(i.t, func() (err error) { page, err = i.get("/metrics"); return err })
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return sum
}

// Drained waits until all that the webhook has acknowledged is in ClickHouse.
func (i *Ingest) Drained() {
	i.t.Helper()
	Await(i.t, func() error {
		if backlog := i.Ready().Metric("churnq_spool_backlog_bytes"); backlog > 0 {
			return fmt.Errorf("the spool still holds %v bytes", backlog)
		}
		return nil
	})
}

// PeakMemory is the most that it has had resident, in bytes. It needs Linux.
func (i *Ingest) PeakMemory() int64 {
	i.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", i.cmd.Process.Pid))
	if err != nil {
		i.t.Skip("peak memory is read from /proc")
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	if _, err := fmt.Sscan(peak, &kilobytes); err != nil {
		i.t.Fatal(err)
	}
	return kilobytes << 10
}
