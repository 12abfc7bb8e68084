package query_test

import (
	"math"
	"testing"
	"time"

	"github.com/churnq/churnq/internal/query"
)

func TestMinutesObserved(t *testing.T) {
	start := time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
	check := func(what string, want float64, seconds int, minutes ...int) {
		t.Helper()
		var spans []query.Span
		for _, m := range minutes {
			first := start.Add(time.Duration(m) * time.Minute)
			spans = append(spans, query.Span{First: first, Last: first.Add(time.Duration(seconds) * time.Second)})
		}
		coverage := query.Coverage{Spans: map[string][]query.Span{"a": query.JoinMinutes(spans)}}
		if got := coverage.Minutes("a"); math.Abs(got-want) > 1e-9 {
			t.Errorf("%s: %v minutes, want %v", what, got, want)
		}
	}
	check("a short capture", 0.5, 30, 7)
	check("an instant", 1, 0, 7)
	check("a quiet minute", 3.5, 30, 0, 1, 3)
	check("an outage", 5, 30, 0, 1, 2, 40, 41, 42)
	check("slow writers alone", 40, 0, 0, 10, 20, 30, 40)
	check("an outage among slow writers", 40, 0, 0, 10, 20, 300, 310, 320)
	check("nothing", 0, 0)
}

func TestResourcesAsKubectlTakesThem(t *testing.T) {
	check := func(pattern, resource string, want bool) {
		t.Helper()
		if got := query.Like(query.Resource, pattern).Match.MatchString(resource); got != want {
			t.Errorf("%s matches %s: %v", pattern, resource, got)
		}
	}
	for _, pattern := range []string{"deployments", "Deployment", "deploy", "deployments.apps", "deploy*", "*.apps"} {
		check(pattern, "deployments.apps", true)
	}
	check("ingress", "ingresses.networking.k8s.io", true)
	check("networkpolicy", "networkpolicies.networking.k8s.io", true)
	check("pod", "podtemplates", false)
	check("deployments.example.com", "deployments.apps", false)
	check("(", "pods", false)
}

func TestStep(t *testing.T) {
	const day = 24 * time.Hour
	for length, want := range map[time.Duration]time.Duration{5 * time.Minute: time.Minute, time.Hour: 5 * time.Minute, day: 2 * time.Hour, 30 * day: 3 * day} {
		if got := (query.Window{To: time.Time{}.Add(length)}).Step(12); got != want {
			t.Errorf("%v is cut into steps of %v, want %v", length, got, want)
		}
	}
}
