//go:build unix

package flink_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/flink"
)

func TestStreamOutlivesTheClustersProcesses(t *testing.T) {
	c := startCluster(t, "")
	s := startSums(t, flink.Config{Endpoint: c.endpoint, Jar: c.jar()})
	s.awaitWindows(t)

	kill(c.taskManager)
	c.taskManager = c.start(t, "taskmanager")
	s.awaitFailure(t, "TaskManager")
	s.awaitWindows(t)

	kill(c.jobManager)
	s.awaitFailure(t, "JobManager")
	c.jobManager = c.start(t, "jobmanager")
	s.awaitWindows(t)
	s.finish(t)
}

func TestStreamOnTheAdaptiveScheduler(t *testing.T) {
	c := startCluster(t, `
jobmanager.scheduler: adaptive
jobmanager.adaptive-scheduler.executing.cooldown-after-rescaling: 0 s
`)
	t.Run("missing jar", func(t *testing.T) {
		s := startSums(t, flink.Config{Endpoint: c.endpoint})
		s.awaitFailure(t, "web.upload.dir")
		uploader := startSums(t, flink.Config{Endpoint: c.endpoint, Jar: c.jar()})
		uploader.awaitWindows(t)
		uploader.finish(t)
		s.awaitWindows(t)
		s.finish(t)
	})

	t.Run("rescale", func(t *testing.T) {
		s := startSums(t, flink.Config{Endpoint: c.endpoint, Jar: c.jar()})
		s.awaitWindows(t)
		c.rescale(t, 1)
		s.awaitFailure(t, "restarted the job's tasks")
		s.awaitWindows(t)
		s.finish(t)
	})

	// The stall comes long before Flink misses the heartbeats. The TaskManager then wakes with the old job's tasks.
	t.Run("frozen TaskManager", func(t *testing.T) {
		s := startSums(t, flink.Config{Endpoint: c.endpoint, Jar: c.jar(), StallTimeout: 5 * time.Second})
		s.awaitWindows(t)
		must(t, c.taskManager.Process.Signal(syscall.SIGSTOP))
		s.awaitFailure(t, "no progress on Flink")
		must(t, c.taskManager.Process.Signal(syscall.SIGCONT))
		s.awaitWindows(t)
		s.finish(t)
	})
	eventually(t, "no job is left on the cluster", func() bool { return len(c.activeJobs(t)) == 0 })
}
