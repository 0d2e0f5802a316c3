package main

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed FlinkPeer.java
var flinkPeerSource []byte

// flinkPeer is one JVM that runs all of Flink's jobs, so that they find its code compiled.
// It listens only on 127.0.0.1, on ports that the system picks.
type flinkPeer struct {
	java    *exec.Cmd
	jobs    io.WriteCloser
	replies *bufio.Reader
}

func startFlink(ctx context.Context, home, scratch string) (_ *flinkPeer, err error) {
	source := filepath.Join(scratch, "FlinkPeer.java")
	if err := os.WriteFile(source, flinkPeerSource, 0o666); err != nil {
		return nil, err
	}
	p := &flinkPeer{java: exec.CommandContext(ctx, "java", "-Xms4g", "-Xmx4g", "-XX:+UseParallelGC", "-Djava.io.tmpdir="+scratch,
		"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-cp", filepath.Join(home, "lib", "*"), source)}
	p.java.Stderr = os.Stderr
	if p.jobs, err = p.java.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := p.java.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.replies = bufio.NewReader(replies)
	return p, p.java.Start()
}

func (p *flinkPeer) stop() {
	p.jobs.Close()
	_ = p.java.Wait() // If it failed, a job has said so.
}

// run takes Flink's own figure for a job, which leaves out planning and starting the cluster.
func (p *flinkPeer) run(t trial, w workload) (m measurement, err error) {
	items := []string{
		"rest.address=127.0.0.1", "rest.bind-address=127.0.0.1", "rest.bind-port=0",
		"jobmanager.bind-host=127.0.0.1", "taskmanager.bind-host=127.0.0.1", "taskmanager.host=127.0.0.1",
		"taskmanager.memory.managed.size=1g", "pipeline.object-reuse=true", "restart-strategy.type=none", "table.local-time-zone=UTC",
		fmt.Sprint("parallelism.default=", t.Threads),
		fmt.Sprintf("execution.checkpointing.interval=%dms", snapshotEvery.Milliseconds()),
		"execution.checkpointing.dir=file://" + filepath.ToSlash(filepath.Join(t.Scratch, "state")),
	}
	table := func(name, columns, folder string) {
		items = append(items, fmt.Sprintf("CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = %s)", name, columns, quote(folder)))
	}
	for _, d := range w.inputs {
		watermark := fmt.Sprintf(", WATERMARK FOR ts AS ts - INTERVAL '%.0f' SECOND", eventDelay.Seconds())
		table(d.name, d.columns("`%s` %s")+watermark, filepath.Join(t.Data, d.folder()))
	}
	table("results", w.stream.columns("`%s` %s"), filepath.Join(t.Scratch, resultName(0)))
	if _, err := fmt.Fprintln(p.jobs, strings.Join(append(items, "INSERT INTO results "+w.queries[0]), "\t")); err != nil {
		return m, err
	}
	reply, err := p.replies.ReadString('\n')
	if err == nil {
		m.Wall, err = time.ParseDuration(strings.TrimSpace(reply) + "ms")
	}
	return m, err
}
