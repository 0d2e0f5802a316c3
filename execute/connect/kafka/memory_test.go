package kafka_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/local"
)

const (
	serveVariable       = "PIPEPLAN_KAFKA_TEST_PARTITIONS"
	recordsPerPartition = 1000
)

// serve fills the topic "t", prints its brokers' addresses, and runs until its standard input is closed.
func serve(count string) error {
	partitions, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(int32(partitions), "t"))
	if err != nil {
		return err
	}
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	for p := range partitions {
		records := make([]*kgo.Record, recordsPerPartition)
		for n := range records {
			value := fmt.Appendf(nil, `{"n": %d, "a": %q, "b": %q, "c": %q}`, n, rand.Text(), rand.Text(), rand.Text())
			records[n] = &kgo.Record{Topic: "t", Partition: int32(p), Value: value}
		}
		if err := client.ProduceSync(context.Background(), records...).FirstErr(); err != nil {
			return err
		}
	}
	fmt.Println(strings.Join(cluster.ListenAddrs(), ","))
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// serveApart starts brokers in another process, so that their memory is not counted.
func serveApart(b *testing.B, partitions int) (brokers []string) {
	self, err := os.Executable()
	harness.OK(b, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), fmt.Sprint(serveVariable, "=", partitions))
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	harness.OK(b, errors.Join(errIn, errOut, cmd.Start()))
	b.Cleanup(func() { harness.OK(b, errors.Join(stdin.Close(), cmd.Wait())) })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	harness.OK(b, err)
	return strings.Split(strings.TrimSpace(line), ",")
}

// peaks returns the most bytes of heap, garbage included, and of stacks, and the most goroutines, that were seen while work ran.
func peaks(work func()) (bytes uint64, goroutines int) {
	runtime.GC()
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		for tick := time.Tick(time.Millisecond); ; {
			metrics.Read(samples)
			bytes = max(bytes, samples[0].Value.Uint64()+samples[1].Value.Uint64())
			goroutines = max(goroutines, runtime.NumGoroutine())
			select {
			case <-stop:
				return
			case <-tick:
			}
		}
	}()
	work()
	close(stop)
	<-stopped
	return bytes, goroutines
}

// readAll runs a job until it has read so many records. It keeps none.
func readAll(b *testing.B, brokers []string, mode string, records int64) {
	c, err := kafka.New(kafka.Config{Brokers: brokers})
	harness.OK(b, err)
	document := fmt.Sprintf(`{"version": 1, "mode": %q, "nodes": [
		{"id": "in", "op": "input", "uri": "kafka://main/t", "schema": [{"name": "n", "type": "int64"}]},
		{"id": "none", "op": "filter", "from": ["in"], "where": "n < 0"},
		{"id": "out", "op": "output", "from": ["none"], "uri": "out.csv/"}]}`, mode)
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	options := execute.Options{Events: func(e execute.Event) {
		if mode == "stream" && e.Progress != nil && e.Progress.Rows["in"] == records {
			cancel()
		}
	}}
	report, err := build(ctx, document, runner(c, local.Config{Root: b.TempDir()}), options)
	if ctx.Err() == nil {
		harness.OK(b, err)
		harness.Equal(b, report.Jobs[0].Rows["in"], records)
	}
}

// BenchmarkPartitions reports the memory that a job takes to read a topic with a backlog in every partition.
func BenchmarkPartitions(b *testing.B) {
	for _, partitions := range []int{100, 1000} {
		b.Run(strconv.Itoa(partitions), func(b *testing.B) {
			brokers := serveApart(b, partitions)
			for _, mode := range []string{"batch", "stream"} {
				b.Run(mode, func(b *testing.B) {
					bytes, goroutines := peaks(func() {
						for b.Loop() {
							readAll(b, brokers, mode, int64(partitions)*recordsPerPartition)
						}
					})
					b.ReportMetric(float64(bytes)/1e6, "peak-MB")
					b.ReportMetric(float64(goroutines), "goroutines")
				})
			}
		})
	}
}
