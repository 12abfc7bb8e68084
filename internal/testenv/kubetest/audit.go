package kubetest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/churnq/churnq/internal/testenv"
)

// AuditFlags returns the apiserver flags that deploy/audit-webhook.kubeconfig
// recommends, with the files of deploy/, but posting to addr (host:port).
func AuditFlags(t testing.TB, addr string) map[string]string {
	t.Helper()
	deploy := filepath.Join(testenv.Root(t), "deploy")
	shipped, err := os.ReadFile(filepath.Join(deploy, "audit-webhook.kubeconfig"))
	if err != nil {
		t.Fatal(err)
	}
	const defaultAddr = "127.0.0.1:9880"
	before, after, found := strings.Cut(string(shipped), "server: http://"+defaultAddr)
	if !found {
		t.Fatalf("the webhook kubeconfig does not post to %s", defaultAddr)
	}
	kubeconfig := filepath.Join(t.TempDir(), "audit-webhook.kubeconfig")
	if err := os.WriteFile(kubeconfig, []byte(before+"server: http://"+addr+after), 0o600); err != nil {
		t.Fatal(err)
	}

	flags := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^# +--([a-z-]+)=(\S+)$`).FindAllStringSubmatch(before, -1) {
		flags[match[1]] = match[2]
	}
	flags["audit-policy-file"] = filepath.Join(deploy, "audit-policy.yaml")
	flags["audit-webhook-config-file"] = kubeconfig
	return flags
}
