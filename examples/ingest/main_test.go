package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// start runs the program, and returns its URL and what stops it and gives its output.
func start(t *testing.T, s settings) (url string, stop func() string) {
	ctx, cancel := context.WithCancel(t.Context())
	from, to := io.Pipe()
	go func() { to.CloseWithError(run(ctx, s, to)) }()
	out := bufio.NewReader(from)
	url, err := out.ReadString(' ')
	if err != nil {
		t.Fatal(err)
	}
	rest := make(chan string)
	go func() {
		text, failure := io.ReadAll(out)
		err = failure
		rest <- string(text)
	}()
	return strings.TrimSpace(url), func() string {
		cancel()
		text := <-rest
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
}

func TestFeedToTopicToTotalsAcrossARestart(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.SeedTopics(4, "clicks", "totals"))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	s := settings{brokers: broker.ListenAddrs()[0], state: t.TempDir(), http: ":0", tcp: ":0", snapshotEvery: 20 * time.Millisecond}
	const pages = 20 // enough to reach every partition
	post := func(url, at string, ms int) {
		var body strings.Builder
		for page := range pages {
			fmt.Fprintf(&body, `{"at": "2026-01-31T09:%sZ", "page": "p%02d", "ms": %d}`+"\n", at, page, ms+page)
		}
		answer, err := http.Post(url, "application/jsonl", strings.NewReader(body.String()))
		if err != nil || answer.Body.Close() != nil || answer.StatusCode != http.StatusNoContent {
			t.Fatal(answer, err)
		}
	}
	url, stop := start(t, s)
	post(url, "00:30", 100)
	post(url, "00:27", 200) // out of order, but within the delay
	stop()
	url, stop = start(t, s)
	post(url, "00:59", 600)
	post(url, "01:10", 1)
	post(url, "01:20", 1)

	consumer, err := kgo.NewClient(kgo.SeedBrokers(s.brokers), kgo.ConsumeTopics("totals"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got, want []string
	for len(got) < pages && ctx.Err() == nil {
		consumer.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	for page := range pages {
		want = append(want, fmt.Sprintf(`{"window_start":"2026-01-31T09:00:00Z","window_end":"2026-01-31T09:01:00Z","page":"p%02d","clicks":3,"mean_ms":%d.0}`, page, 300+page))
	}
	slices.Sort(got)
	if diff, printed := cmp.Diff(want, got), stop(); diff != "" {
		t.Errorf("(-want +got)\n%s\n%s", diff, printed)
	}
}
