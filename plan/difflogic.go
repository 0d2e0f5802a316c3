package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// ownLogic is a hash of what a step would compute if each output that it reads were an input.
// The zero value is that of a step which cannot be read, or comes after one.
type ownLogic [sha256.Size]byte

// logicHasher works out the own logic of the steps of one plan.
type logicHasher struct {
	codec *docjson.Codec
	// standIn names an output that is read. Both plans give it one name, so only their own steps can differ.
	standIn func(output string) string
	// alone has, by ID, the hash of each node without its parents. Many jobs may have one node.
	alone map[string]ownLogic
}

func newLogicHasher(standIn func(output string) string) *logicHasher {
	return &logicHasher{codec: newCodec(), standIn: standIn, alone: map[string]ownLogic{}}
}

// hash returns the own logic of each of a job's steps.
func (h *logicHasher) hash(job *Job) []ownLogic {
	functions := slices.SortedFunc(slices.Values(job.Functions), func(a, b graph.Function) int { return cmp.Compare(a.Name, b.Name) })
	own := make([]ownLogic, len(job.Steps))
	given := make([]ownLogic, len(job.Steps)) // to readers
	var text []byte
	for s, step := range job.Steps {
		isOutput := logic.IsOutput(step.Op)
		if isOutput {
			given[s] = sha256.Sum256([]byte("output " + h.standIn(step.ID)))
		}
		if isOutput && step.IsSource() {
			continue
		}
		alone, known := h.alone[step.ID]
		if !known {
			alone = h.hashAlone(step, functions)
			h.alone[step.ID] = alone
		}
		sound := alone != ownLogic{}
		text = append(text[:0], alone[:]...)
		for _, p := range step.From {
			sound = sound && given[p] != ownLogic{}
			text = append(text, given[p][:]...)
		}
		if sound {
			own[s] = sha256.Sum256(text)
		}
		if !isOutput {
			given[s] = own[s]
		}
	}
	return own
}

// hashAlone hashes what a fingerprint does of one step, and its take, which chooses rows as a filter does.
func (h *logicHasher) hashAlone(step Step, functions []graph.Function) ownLogic {
	op, err := logic.Parse(step.Op)
	if err != nil {
		return ownLogic{}
	}
	id := ""
	if logic.URI(step.Op) == "" && (step.Dataset != nil || len(step.From) == 0) {
		id = step.ID
	}
	text, err := graph.Operators().Identify(h.codec, step.Op, op.Parsed(), id, functions)
	if err != nil {
		return ownLogic{}
	}
	if step.IsSource() && step.Dataset.Source.Take != nil {
		text = fmt.Append(text, "take ", *step.Dataset.Source.Take, step.Dataset.Source.Partitions)
	}
	return sha256.Sum256(text)
}
