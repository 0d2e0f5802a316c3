package sample

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
)

// Host returns, for the reference evaluator, the code that plantest.Options.HostCode describes.
func Host() reference.Host {
	return reference.Host{
		Steps: map[string]func(graph.Custom, []graph.Schema, [][]reference.Row) ([]reference.Row, error){
			"copy": func(_ graph.Custom, _ []graph.Schema, parents [][]reference.Row) ([]reference.Row, error) {
				return slices.Concat(parents...), nil
			},
			"tally": tally,
		},
		Functions: map[string]func(reference.Row) (value.Scalar, error){
			"reverse": func(args reference.Row) (value.Scalar, error) {
				characters := []rune(args[0].Text)
				slices.Reverse(characters)
				return value.Scalar{Null: args[0].Null, Text: string(characters)}, nil
			},
		},
		Aggregates: map[string]func([]reference.Row) (value.Scalar, error){
			"total_bytes": overLengths(func(a, b int64) int64 { return a + b }),
			"most_bytes":  overLengths(func(a, b int64) int64 { return max(a, b) }),
		},
	}
}

func overLengths(combine func(a, b int64) int64) func([]reference.Row) (value.Scalar, error) {
	return func(rows []reference.Row) (value.Scalar, error) {
		result := value.Scalar{Null: true}
		for _, args := range rows {
			if !args[0].Null {
				result = value.Scalar{Int: combine(result.Int, int64(len(args[0].Text)))}
			}
		}
		return result, nil
	}
}

func tally(op graph.Custom, schemas []graph.Schema, parents [][]reference.Row) (counts []reference.Row, _ error) {
	same := func(a, b value.Scalar) bool {
		return a.Null == b.Null && (a.Null || a.Int == b.Int && a.Text == b.Text && value.CompareFloats(a.Float, b.Float) == 0)
	}
	for k, rows := range parents {
		for _, row := range rows {
			var key reference.Row
			for _, name := range op.Key {
				v := row[schemas[k].Index(name)]
				v.Float = value.KeyFloat(v.Float)
				key = append(key, v)
			}
			at := slices.IndexFunc(counts, func(seen reference.Row) bool { return slices.EqualFunc(seen[:len(key)], key, same) })
			if at < 0 {
				at, counts = len(counts), append(counts, append(key, value.Scalar{}))
			}
			counts[at][len(key)].Int++
		}
	}
	return counts, nil
}
