package flow

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// workerBytes is about what a worker needs to read a wide file. A job has no more workers than it has memory for, but may have two.
const workerBytes = 16 << 20

func (f *Flow) workers() int {
	return int(min(int64(f.job.Profile.Parallelism), max(f.budget.Limit/(2*workerBytes), 2)))
}

// fitBatches chooses the sizes of batches and of writers' buffers, so that a job of many steps, columns or outputs stays in its memory.
// The batches may take an eighth of it for their cells and as much for their text, and the writers another eighth.
func (f *Flow) fitBatches() error {
	const cellBytes, leastBytes, mostBytes = 8, 16 << 10, 8 << 20
	room := int(f.budget.Limit/8 + budget.Allowance/8)
	vectors, operators, writers := 1, 1, 0
	for _, stage := range f.job.Stages {
		for _, t := range stage.Tasks {
			each := len(f.job.Steps[t.Step].Schema) + f.tallies[t.Step].registers()
			for _, link := range t.From {
				if link.Exchange != nil {
					each += f.QueueSize * len(link.Exchange.Schema)
				}
			}
			vectors += each * stage.Shards
			operators += stage.Shards
		}
	}
	for s, step := range f.job.Steps {
		if step.IsSink() {
			writers += Writers(f.job, s)
		}
	}
	f.BatchRows = min(max(room/(cellBytes*vectors), 1), f.BatchRows)
	f.batchBytes = min(max(room/operators, leastBytes), mostBytes)
	f.budget.WriterBytes = room / max(writers, 1)
	widest := f.job.Steps[0]
	for _, step := range f.job.Steps {
		if len(step.Schema) > len(widest.Schema) {
			widest = step
		}
	}
	const remedy = "select fewer columns, or cut the job into several with fewer steps and shards"
	return f.budget.Open(widest.ID, remedy, budget.Buffer).Hold(cellBytes * vectors * f.BatchRows)
}

// registers estimates the vectors that a step's expressions need at once.
func (t *tally) registers() int {
	deepest := 0
	t.op.Parsed().Walk(func(e *expr.Expr) { deepest = max(deepest, e.Depth()) })
	return 2 * max(deepest-1, 0)
}
