// Package pipeplan is a library that a data platform embeds to plan and run pipelines.
//
// Before anything runs, it answers four questions:
//
//  1. Which jobs build these outputs, and on what compute?
//  2. What is computed twice, and what would it take to compute it once?
//  3. Who may read each output, and why?
//  4. Is this aggregate or join still right when its source is partitioned?
//
// Then an executor runs the plan: in the calling process, on Spark or Flink, or on
// an engine of the host's own.
//
// This package holds no code. A program describes a pipeline with
// [github.com/pipeplan/pipeplan/graph], compiles it with
// [github.com/pipeplan/pipeplan/plan], and builds it with
// [github.com/pipeplan/pipeplan/execute] on an executor such as
// [github.com/pipeplan/pipeplan/execute/local]:
//
//	var b graph.Builder
//	orders := b.Add("orders", graph.Input{URI: "orders/*.csv", Schema: schema})
//	paid := b.Add("paid", graph.Filter{Where: "amount > 0"}, orders)
//	b.Add("report", graph.Output{URI: "out/report.csv"}, paid)
//	g, err := b.Build()
//	...
//	p, err := plan.Compile(plan.Spec{Graph: g})
//	...
//	fmt.Print(p.Explain())
//	report, err := execute.Build(ctx, p, local.New(local.Config{Root: dir}), execute.Options{})
//
// Compile runs five passes, each of which is a package that can be used alone:
// grouping, profiles, markings, checkpoint and partition. As a batch job starts, package
// rewrite finds a faster way to its rows. All planning is pure, and a
// program that only plans links no module but gonum, go-multierror and x/exp.
//
// The programs in examples/ are whole, and docs/ has a page for each topic. What is
// exported and what is stored stay valid in later releases, as docs/compatibility.md sets out.
package pipeplan
