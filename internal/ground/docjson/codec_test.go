package docjson_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/internal/ground/docjson"
)

type circle struct {
	Radius float64 `json:"radius" doc:"required"`
}

type figure struct {
	ID    string            `json:"id"`
	Shape any               `json:"shape" doc:"variant"`
	Wait  time.Duration     `json:"wait,omitempty"`
	Count *int              `json:"count,omitempty"`
	Tags  map[string]string `json:"tags,omitempty" doc:"scalars"`
	Note  json.RawMessage   `json:"note,omitempty"`
}

func codec() *docjson.Codec { return docjson.New(map[string]any{"circle": circle{}}) }

// Fingerprints hash what Append writes, so it must never change.
func TestReadingAndWriting(t *testing.T) {
	const (
		given = `{"radius": 1e6, "tags": {"b": 1.50, "a": true}, "note": [ 1, "]\"" ], "count": 0, "wait": "90s",
			"id": "é<\"\\\n\r\u202e", "shape": "circle"}`
		want = `{"id":"é<\"\\\n\u000d\u202e","shape":"circle","wait":"1m30s","count":0,"tags":{"a":"true","b":"1.50"},"note":[1,"]\""],"radius":1e+06}`
	)
	for _, text := range []string{given, want} {
		var f figure
		faults := codec().Decode([]byte(text), &f)
		if got, err := codec().Append(nil, f); string(got) != want || err != nil || faults != nil {
			t.Errorf("got %s, %v, %v", got, err, faults)
		}
	}
}

func TestEveryFaultHasItsPlaceAndOwner(t *testing.T) {
	got := codec().Decode([]byte("{\"count\": true,\r\n\t\"shape\": \"circle\", \"id\": \"é\", \"radios\": 1}"), new(figure))
	at := func(line, column int) docjson.Position { return docjson.Position{Line: line, Column: column} }
	want := []docjson.Fault{
		{From: at(1, 11), To: at(1, 15), Path: []docjson.Segment{{Name: "count"}},
			Owner: "é", Message: `"count" cannot hold true`, Fix: "write a whole number here"},
		{From: at(2, 32), To: at(2, 40), Path: []docjson.Segment{{Name: "radios"}},
			Owner: "é", Message: `unknown field "radios"`, Fix: `did you mean "radius"?`},
		{From: at(1, 1), To: at(1, 2), Path: []docjson.Segment{}, Owner: "é", Message: `the field "radius" is missing`, Fix: "add it"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatWouldNotReadBackIsNotWritten(t *testing.T) {
	for _, f := range []figure{{}, {Shape: 1}, {Shape: circle{math.NaN()}}, {Shape: circle{}, ID: "\xff"}, {Shape: circle{}, Note: []byte("{")}} {
		if text, err := codec().Append(nil, f); err == nil {
			t.Errorf("wrote %s", text)
		}
	}
}

func TestRepeatedKey(t *testing.T) {
	for text, want := range map[string]bool{`1`: false, ` [{"a": 1}, {"a": {"a": "a"}}] `: false, `[0, {"b": {"a": [], "\u0061": 2}}]`: true} {
		if key, found := docjson.RepeatedKey([]byte(text)); found != want || found && key != "a" {
			t.Errorf("%s: got %q, %v", text, key, found)
		}
	}
}
