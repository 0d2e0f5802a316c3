package plan_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/docschema"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

func TestTheSchemaIsThatOfTheCode(t *testing.T) {
	derived := plan.DeriveSchema(t)
	if *update {
		if err := os.WriteFile("docschema/document.schema.json", []byte(derived), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if strings.ReplaceAll(docschema.JSON(), "\r\n", "\n") != derived {
		t.Error("a document's fields or their comments have changed; run: go test ./plan -run TheSchemaIs -update")
	}
}

// validator returns what checks a document against the schema.
func validator(t *testing.T) func(document []byte) error {
	parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(docschema.JSON()))
	compiler := jsonschema.NewCompiler()
	if err == nil {
		err = compiler.AddResource("document.json", parsed)
	}
	if err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("document.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(document []byte) error {
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		if err != nil {
			return err
		}
		return schema.Validate(instance)
	}
}

func TestTheSchemaTakesWhatPeopleWrite(t *testing.T) {
	validate := validator(t)
	documents := [][]byte{
		documentOf(`"$schema": "pipeplan.json", "meta": [1], "name": null, "markings": null,
			"colors": {"g": "#FFEEDD"}, "groups": {"g": ["o"]},
			"params": {"p": {"type": "DECIMAL(9, 2)",
				"value": 1.5}}, "profiles": {"define": {"p": {"memory": "1.5 gb", "parallelism": 2.0}}}`,
			`in input - "options": {"header": false}, "time": null`, `o output in "write": ""`),
	}
	for _, name := range sampleNames() {
		documents = append(documents, readTestdata(t, name+".json"))
	}
	for _, document := range documents {
		mustCompile(t, document)
		if err := validate(document); err != nil {
			t.Errorf("%v\n%s", err, document)
		}
	}
	for _, wrong := range []string{`n join in,in "type": "lefty"`, `n sort in "order": ["k"], "limit": 0`, `n filtre in`} {
		if validate(documentOf("", "in input", wrong)) == nil {
			t.Errorf("the schema takes %s", wrong)
		}
	}
}

// damage changes one member or element somewhere in a JSON value.
func damage(t *rapid.T, v any) {
	other := draw.From[any](t, nil, "text", json.Number("3"), json.Number("0.5"), true, []any{}, map[string]any{})
	switch v := v.(type) {
	case map[string]any:
		key := draw.From(t, append(slices.Sorted(maps.Keys(v)), "unheard_of")...)
		if isContainer(v[key]) && !draw.OneIn(t, 6) {
			damage(t, v[key])
		} else if draw.OneIn(t, 3) {
			delete(v, key)
		} else {
			v[key] = other
		}
	case []any:
		if i := draw.Below(t, len(v)); isContainer(v[i]) && !draw.OneIn(t, 6) {
			damage(t, v[i])
		} else {
			v[i] = other
		}
	}
}

func isContainer(v any) bool {
	list, _ := v.([]any)
	_, isObject := v.(map[string]any)
	return isObject || len(list) > 0
}

func TestTheSchemaAndTheReaderAgree(t *testing.T) {
	validate := validator(t)
	rapid.Check(t, func(t *rapid.T) {
		spec := plantest.Pipelines(plantest.Options{Mode: draw.From(t, graph.Batch, graph.Stream), HostCode: true}).Draw(t, "spec")
		document, err := spec.Document()
		if err == nil {
			err = validate(document)
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, document)
		}
		for range 10 {
			tree, _ := jsonschema.UnmarshalJSON(bytes.NewReader(document))
			damage(t, tree)
			damaged, _ := json.Marshal(tree)
			_, refusal := tryDocument(damaged)
			unread := slices.ContainsFunc(graph.Diagnostics(refusal), func(d graph.Diagnostic) bool {
				return d.Code == "bad-json" && !strings.Contains(d.Message, "duration") // The schema takes any text for one.
			})
			if invalid := validate(damaged); unread && invalid == nil || invalid != nil && refusal == nil {
				t.Fatalf("the schema says %v, and the reader %v\n%s", invalid, refusal, damaged)
			}
		}
	})
}
