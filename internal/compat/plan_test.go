package compat

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

// missing returns the path of something that one value of JSON has and another lacks, or "".
func missing(stored, now any) string {
	switch stored := stored.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, v := range stored {
			if path := missing(v, now[key]); path != "" {
				return "." + key + path
			}
		}
	case []any:
		now, _ := now.([]any)
		if len(now) != len(stored) {
			return " (its length)"
		}
		for i, v := range stored {
			if path := missing(v, now[i]); path != "" {
				return fmt.Sprintf("[%d]%s", i, path)
			}
		}
	default:
		if stored != now {
			return fmt.Sprintf(" (%v, and now %v)", stored, now)
		}
	}
	return ""
}

// whole fails unless JSON that was read and written again has all that it had, its version aside.
func whole(t *testing.T, stored string, again []byte) {
	t.Helper()
	var then, now map[string]any
	must(t, json.Unmarshal([]byte(stored), &then))
	must(t, json.Unmarshal(again, &now))
	delete(then, "version")
	if path := missing(then, now); path != "" {
		t.Errorf("it has lost %s", path)
	}
}

func storePlan(t *testing.T, root, name string) {
	spec, err := plan.ParseDocument([]byte(read(t, root, name+".json")))
	must(t, err)
	document, err := spec.Document()
	must(t, err)
	compiled, err := json.MarshalIndent(compile(t, root, name+".json"), "", " ")
	must(t, err)
	write(t, filepath.Join(root, name+".json"), string(document))
	write(t, filepath.Join(root, name+".plan"), string(compiled)+"\n")
}

func storedPlan(t *testing.T, path ...string) (p *plan.Plan) {
	t.Helper()
	must(t, json.Unmarshal([]byte(read(t, path...)), &p))
	return p
}

// The two documents have every field, operator and function between them.
func TestDocumentsAndPlans(t *testing.T) {
	names := []string{"batch", "stream"}
	fixture(t, "plans", "plans", func(root string) string {
		for _, name := range names {
			storePlan(t, root, name)
		}
		return root
	}, func(t *testing.T, stored string) {
		for _, name := range names {
			document, text := read(t, stored, name+".json"), read(t, stored, name+".plan")
			spec, err := plan.ParseDocument([]byte(document))
			must(t, err)
			again, err := spec.Document()
			must(t, err)
			whole(t, document, again)

			then, now := storedPlan(t, stored, name+".plan"), compile(t, stored, name+".json")
			again, err = json.Marshal(then)
			must(t, err)
			whole(t, text, again)
			for id, output := range then.Outputs {
				equal(t, "the fingerprint of "+id, now.Outputs[id].Fingerprint.String(), output.Fingerprint.String())
				equal(t, "the seal of "+id, now.Outputs[id].Seal, output.Seal)
				equal(t, "the label of "+id, now.Outputs[id].Label, output.Label)
			}
			if changes := plan.Diff(then, now); len(changes.Outputs)+len(changes.Streams) > 0 {
				t.Errorf("%s is now planned otherwise:\n%s", name, changes)
			}

			later := strings.NewReplacer(`"version": 1,`, `"version": 999,`)
			_, err = plan.ParseDocument([]byte(later.Replace(document)))
			refused(t, err, "upgrade pipeplan")
			refused(t, json.Unmarshal([]byte(later.Replace(text)), new(plan.Plan)), "upgrade pipeplan")
		}
	})
}

// The states are those of every mergeable aggregate. The merge is run from its stored plan.
func TestPartialStates(t *testing.T) {
	fixture(t, "states", "states", func(root string) string {
		_, err := run(t, root, "partial.json", "", &gate{})
		must(t, err)
		storePlan(t, root, "merge")
		kept := copyOf(t, given("states"))
		for _, name := range []string{"states.csv", "merge.plan"} {
			write(t, filepath.Join(kept, name), read(t, root, name))
		}
		return kept
	}, func(t *testing.T, stored string) {
		root := copyOf(t, stored)
		merge := func() error {
			_, err := execute.Build(t.Context(), storedPlan(t, root, "merge.plan"), local.New(local.Config{Root: root}), execute.Options{})
			return err
		}
		must(t, merge())
		_, err := run(t, root, "whole.json", "", &gate{})
		must(t, err)
		equal(t, "the merged rows", rows(t, root, "merged.csv"), rows(t, root, "whole.csv"))

		write(t, filepath.Join(root, "states.csv"), strings.ReplaceAll(read(t, root, "states.csv"), "v1:", "v999:"))
		refused(t, merge(), "newer release")
	})
}

// The first release planned this document. Its columns are named like SQL's keywords, its functions like
// built-ins that may yet come, and its window spells out a slide that is its size.
func TestGrowingBreaksNobody(t *testing.T) {
	stored := filepath.Join("testdata", "v1", "names")
	then, document := storedPlan(t, stored, "names.plan"), read(t, stored, "names.json")
	for _, slide := range []string{`, "slide": "1h"`, ""} {
		root := t.TempDir()
		write(t, filepath.Join(root, "names.json"), strings.Replace(document, `, "slide": "1h"`, slide, 1))
		now := compile(t, root, "names.json")
		equal(t, "the fingerprint", now.Outputs["out"].Fingerprint.String(), then.Outputs["out"].Fingerprint.String())
		equal(t, "the seal", now.Outputs["out"].Seal, then.Outputs["out"].Seal)
		equal(t, "the features", now.Jobs[0].Features, nil)
		for _, change := range plan.CompareState(then.Jobs[0].State, now.Jobs[0].State) {
			equal(t, fmt.Sprintf("with %q, the state of %s", slide, change.Saved.Nodes), change.Fate, plan.Kept)
		}
	}
}
