//go:build unix

package kafka_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/plan"
)

func TestAFederationOutlivesAKilledNodeAndAStalledOne(t *testing.T) {
	for name, via := range map[string]string{"folders": "via/", "topics": "kafka://main/via-"} {
		t.Run(name, func(t *testing.T) {
			topics := []string{"clicks", "totals", "copy", "alone-totals", "alone-copy"}
			for node := range 3 {
				topics = append(topics, fmt.Sprint("via-minutes-node-", node), fmt.Sprint("via-clicks-node-", node))
			}
			b := newBroker(t, kfake.SeedTopics(4, topics...))
			b.root = t.TempDir()
			c := &clicks{broker: b}
			rounds := func(n int) {
				for range n {
					c.round()
					time.Sleep(10 * time.Millisecond)
				}
			}
			nodes, merge := federate(t, rollUp, plan.FederateOptions{Nodes: 3, Via: via}, "1")
			state := t.TempDir()
			b.start(t.TempDir(), strings.NewReplacer("main/totals", "main/alone-totals", "main/copy", "main/alone-copy").Replace(rollUp))
			merging, killed, stalled := b.start(state, merge), b.start(state, nodes[0]), b.start(state, nodes[1])
			b.start(state, nodes[2])
			rounds(8)
			before := c.windows(c.minute())
			b.await("totals", len(before))

			harness.OK(t, stalled.cmd.Process.Signal(syscall.SIGSTOP))
			for kills := range 5 {
				rounds(4 + kills)
				killed.kill()
				killed = b.start(state, nodes[0])
			}
			merging.kill()
			b.start(state, merge)
			b.await("copy", len(c.copies)-c.rounds) // Only the stalled node's partition may be lacking.
			harness.Equal(t, b.values("totals"), before)

			harness.OK(t, stalled.cmd.Process.Signal(syscall.SIGCONT))
			rounds(3)
			for topic, count := range map[string]int{"totals": len(c.windows(c.minute())), "copy": len(c.copies)} {
				b.await("alone-"+topic, count)
				b.await(topic, count)
				harness.Equal(t, b.values(topic), b.values("alone-"+topic))
			}
		})
	}
}
