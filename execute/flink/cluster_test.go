//go:build unix

package flink_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// cluster is a Flink session cluster that one test has to itself, and so may break.
type cluster struct {
	dist, folder, endpoint  string
	jobManager, taskManager *exec.Cmd
}

// startCluster starts a JobManager and a TaskManager on 127.0.0.1. It has no jar, and no web.upload.dir.
func startCluster(t *testing.T, settings string) *cluster {
	t.Helper()
	c := &cluster{dist: needed(t, "PIPEPLAN_FLINK_DIST", "source .ci/engines and call flink_unpack"), folder: t.TempDir()}
	rest, rpc := freePorts(t)
	c.endpoint = fmt.Sprintf("http://127.0.0.1:%d", rest)
	config := fmt.Sprintf(`
env.java.opts.all: -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --add-opens=java.base/java.util=ALL-UNNAMED
env.pid.dir: %[1]s
env.log.dir: %[1]s
io.tmp.dirs: %[1]s
web.tmpdir: %[1]s
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
rest.port: %[2]d
jobmanager.rpc.address: 127.0.0.1
jobmanager.rpc.port: %[3]d
jobmanager.bind-host: 127.0.0.1
jobmanager.memory.process.size: 1g
taskmanager.host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
taskmanager.memory.process.size: 1500m
taskmanager.numberOfTaskSlots: 4
heartbeat.interval: 500 ms
heartbeat.timeout: 12 s
cluster.registration.error-delay: 500 ms
cluster.registration.max-timeout: 1 s
`, c.folder, rest, rpc)
	must(t, os.CopyFS(c.folder, os.DirFS(filepath.Join(c.dist, "conf"))))
	must(t, os.WriteFile(filepath.Join(c.folder, "config.yaml"), []byte(config+settings), 0o600))
	t.Cleanup(func() {
		kill(c.jobManager)
		kill(c.taskManager)
	})
	c.jobManager = c.start(t, "jobmanager")
	c.taskManager = c.start(t, "taskmanager")
	c.awaitSlots(t)
	return c
}

func freePorts(t *testing.T) (first, second int) {
	var ports [2]int
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports[0], ports[1]
}

func (c *cluster) jar() string { return filepath.Join(c.dist, "pipeplan-entry-2.jar") }

// start runs one of Flink's scripts, which becomes the JVM.
func (c *cluster) start(t *testing.T, role string) *exec.Cmd {
	t.Helper()
	log, err := os.CreateTemp(c.folder, role+"-*.console")
	must(t, err)
	defer log.Close()
	process := exec.Command(filepath.Join(c.dist, "bin", role+".sh"), "start-foreground")
	process.Env = append(os.Environ(), "FLINK_CONF_DIR="+c.folder)
	process.Stdout, process.Stderr = log, log
	must(t, process.Start())
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("the end of a %s's log:\n%s", role, text[max(0, len(text)-4000):])
		}
	})
	return process
}

// kill ends a process as a crash would.
func kill(process *exec.Cmd) {
	if process != nil && process.ProcessState == nil {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
}

func (c *cluster) call(method, path string, body, reply any) error {
	var text bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&text).Encode(body); err != nil {
			return err
		}
	}
	req, err := http.NewRequest(method, c.endpoint+path, &text)
	if err != nil {
		return err
	}
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %s", method, path, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(reply)
}

func (c *cluster) awaitSlots(t *testing.T) {
	t.Helper()
	eventually(t, "a TaskManager registers", func() bool {
		var overview struct{ TaskManagers int }
		return c.call(http.MethodGet, "/overview", nil, &overview) == nil && overview.TaskManagers > 0
	})
}

// activeJobs returns the IDs of the jobs that have not ended.
func (c *cluster) activeJobs(t *testing.T) (ids []string) {
	t.Helper()
	var all struct{ Jobs []struct{ ID, Status string } }
	must(t, c.call(http.MethodGet, "/jobs", nil, &all))
	for _, job := range all.Jobs {
		if job.Status != "FAILED" && job.Status != "CANCELED" {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// rescale limits every task of the one running job to a parallelism. Flink acts on that after the job's next snapshot.
func (c *cluster) rescale(t *testing.T, parallelism int) {
	t.Helper()
	path := "/jobs/" + c.activeJobs(t)[0] + "/resource-requirements"
	var vertices map[string]map[string]map[string]int
	must(t, c.call(http.MethodGet, path, nil, &vertices))
	for _, vertex := range vertices {
		bounds := vertex["parallelism"]
		bounds["upperBound"] = min(bounds["upperBound"], parallelism)
	}
	must(t, c.call(http.MethodPut, path, vertices, new(any)))
}
