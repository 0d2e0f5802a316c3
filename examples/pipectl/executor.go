package main

import (
	"fmt"
	"os"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/flink"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/execute/spark"
)

// engine is the choice of an executor.
type engine struct{ name, endpoint, clusterRoot string }

func engineFlags(c *call) *engine {
	e := &engine{}
	c.StringVar(&e.name, "executor", "local", "where jobs run: `local`, spark or flink")
	c.StringVar(&e.endpoint, "endpoint", "", "the `URL` of Spark Connect (with any token in SPARK_TOKEN), or of Flink's JobManager")
	c.StringVar(&e.clusterRoot, "cluster-root", "", "the `path` of the root on Spark's machines, if it is another")
	return e
}

// executor returns the chosen one, with as much of the local runner's configuration as it takes.
func (e engine) executor(c local.Config) (execute.Executor, error) {
	switch {
	case e.name != "local" && e.name != "spark" && e.name != "flink":
		return nil, wrongCall(fmt.Sprintf("-executor cannot be %q", e.name))
	case (e.name == "local") != (e.endpoint == ""):
		return nil, wrongCall("-endpoint goes with -executor spark or flink, and they need one")
	case e.clusterRoot != "" && e.name != "spark":
		return nil, wrongCall("-cluster-root goes with -executor spark")
	case e.name == "local":
		return local.New(c), nil
	case c.State != "":
		return nil, wrongCall("-state is for the local executor: Flink keeps its state under the root, and Spark keeps none")
	case e.name == "spark":
		return spark.New(spark.Config{
			Endpoint: e.endpoint, Token: os.Getenv("SPARK_TOKEN"), ClusterRoot: e.clusterRoot,
			Root: c.Root, Sources: c.Sources, Sinks: c.Sinks, ShowMarkedValues: c.ShowMarkedValues,
		}), nil
	}
	return flink.New(flink.Config{
		Endpoint: e.endpoint, SnapshotEvery: c.SnapshotEvery,
		Root: c.Root, Sources: c.Sources, Sinks: c.Sinks, ShowMarkedValues: c.ShowMarkedValues,
	}), nil
}
