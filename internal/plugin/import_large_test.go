package plugin_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// chatGPTExport has conversations of 20 messages, with the bookkeeping that a real export has around each.
func chatGPTExport(conversations int) []byte {
	const node = `"m%d":{"id":"m%[1]d","parent":"m%d","children":["m%d"],"message":{"id":"m%[1]d","author":{"role":%[4]q,"name":null,"metadata":{}},` +
		`"create_time":1740819600.5,"update_time":null,"content":{"content_type":"text","parts":[%q]},"status":"finished_successfully",` +
		`"end_turn":true,"weight":1.0,"metadata":{"model_slug":"gpt-x","message_type":null,"citations":[]},"recipient":"all"}}`
	var export bytes.Buffer
	for c := range conversations {
		nodes := make([]string, 20)
		for i := range nodes {
			text := fmt.Sprintf("%d/%d %s", c, i, strings.Repeat("The tide turns at noon. ", 10+80*(i%2)))
			nodes[i] = fmt.Sprintf(node, i, i-1, i+1, []string{"user", "assistant"}[i%2], text)
		}
		fmt.Fprintf(&export, `,{"id":"c%d","title":"Chat %[1]d","current_node":"m19","mapping":{%s}}`, c, strings.Join(nodes, ","))
	}
	return slices.Concat([]byte("["), export.Bytes()[1:], []byte("]"))
}

var peakOfProcess = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// importAsProcess runs an import to its end, or kills it once stop says so. It returns its peak memory, on Linux.
func (u *user) importAsProcess(path string, stop func() bool) (peak int64) {
	cmd := exec.CommandContext(u.t.Context(), filepath.Join(u.bin, "kubectl-mnemo"), "import", "transcript/chat", path)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = u.environ(), &stderr
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	ended, killed := make(chan error), false
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if (err != nil) != killed {
				u.t.Fatalf("the import ended with %v: %s", err, &stderr)
			}
			return peak
		case <-time.After(20 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			if found := peakOfProcess.FindSubmatch(status); found != nil {
				kibibytes, _ := strconv.ParseInt(string(found[1]), 10, 64)
				peak = kibibytes << 10
			}
			killed = killed || stop() && cmd.Process.Kill() == nil
		}
	}
}

// This takes 60 conversations, and `make test-long` 2,000.
func TestALargeExportResumesAfterAKillInLittleMemory(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	count := 60
	if os.Getenv("MNEMO_TEST_LONG") != "" {
		count = 2000
	}
	u, path, export := newUser(t), filepath.Join(t.TempDir(), "conversations.json"), chatGPTExport(count)
	if err := os.WriteFile(path, export, 0o600); err != nil {
		t.Fatal(err)
	}
	exists := func(number int) bool {
		name := types.NamespacedName{Namespace: u.namespace, Name: fmt.Sprint("chat-", number)}
		return env.Client.Get(t.Context(), name, &v1alpha1.Transcript{}) == nil
	}
	start := time.Now()
	first := u.importAsProcess(path, func() bool { return exists(count / 3) })
	if exists(count - 1) {
		t.Log("the kill came only near the end")
	}
	second := u.importAsProcess(path, func() bool { return false })
	t.Logf("%d conversations in %d MiB took %v, with peaks of %d and %d MiB", count, len(export)>>20, time.Since(start), first>>20, second>>20)
	const program = 100 << 20
	if peak := max(first, second); peak > program+4*int64(len(export)) {
		t.Errorf("the import took %d MiB", peak>>20)
	}
	for number := range count {
		var chat v1alpha1.Transcript
		err := env.Client.Get(t.Context(), types.NamespacedName{Namespace: u.namespace, Name: fmt.Sprint("chat-", number)}, &chat)
		if err != nil || chat.State.Count != 20 || chat.Annotations["mnemo.dev/title"] != fmt.Sprint("Chat ", number) {
			t.Fatalf("conversation %d is %+v, %v", number, chat.ObjectMeta, err)
		}
	}
	if exists(count) {
		t.Error("a conversation was imported twice")
	}
}
