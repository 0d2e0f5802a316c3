package jsonl

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
)

const kv = "k; v int64"

func rows(lines ...string) []string { return lines }

func lines(all ...string) string { return strings.Join(all, "\n") }

func TestRead(t *testing.T) {
	texttest.Run(t, Format{}, []texttest.Case{
		{Name: "keys", Schema: kv, File: lines(`{"k":"a","v":1,"x":{"v":[9,"]}"]}}`, "", ` { "v" : 2 , "\u006b":"b" } `, `{"k":""}`, `{"k":null,"v":null}`, `{}`),
			Want: rows("a|1", "b|2", "|∅", "∅|∅", "∅|∅")},
		{Name: "line ends and a BOM", Schema: "v int64", File: "\ufeff{\"v\":1}\r\n \n{\"v\":2}\r{\"v\":3}", Want: rows("1", "2", "3")},
		{Name: "empty", Schema: kv},
		{Name: "escapes", Schema: "k", File: `{"k":"\u00e9\ud83d\ude00\"\\\/\b\f\n\r\t\u0000"}`, Want: rows("é😀\"\\/\b\f\n\r\t\x00")},
		{Name: "any value as text", Schema: "k", File: lines(`{"k":1.50}`, `{"k":true}`, `{"k":{"a": [1]}}`, `{"k":"NA"}`), Want: rows("1.50", "true", `{"a": [1]}`, "NA")},
		{Name: "whole numbers", Schema: "v int64", File: lines(`{"v":9007199254740993}`, `{"v":12.000}`, `{"v":1e3}`, `{"v":" 7"}`, `{"v":"n/a"}`),
			Want: rows("9007199254740993", "12", "1000", "7", "∅")},
		{Name: "floats", Schema: "v float64", File: lines(`{"v":1.234}`, `{"v":NaN}`, `{"v":-Infinity}`, `{"v":"Infinity"}`, `{"v":-0}`), Want: rows("1.234", "NaN", "-Infinity", "Infinity", "-0.0")},
		{Name: "decimals", Schema: "v decimal(18,2)", File: lines(`{"v":1234567890123456.78}`, `{"v":"1.5"}`, `{"v":1.005}`),
			Want: rows("1234567890123456.78", "1.50"), Fails: `line 3, column "v": more digits after the point`},
		{Name: "dates", Schema: "v date", File: lines(`{"v":"03/04/2026"}`, `{"v":"13\/04\/2026"}`), Want: rows("2026-04-03", "2026-04-13")},
		{Name: "epoch", Schema: "v timestamp", Options: "epoch_unit=ms strict=true", File: `{"v":1500}`, Want: rows("1970-01-01T00:00:01.5Z")},
		{Name: "an absent key", Schema: kv, File: `{"k":"a","x":1}`, Want: rows("a|∅")},
		{Name: "sparse", Schema: kv, Options: "sparse=true", File: `{"V":1}`, Want: rows("∅|∅")},

		{Name: "another case", Schema: kv, File: `{"k":"a","V":1}`, Fails: `column "v": the first rows lack this key, but have one like it: "V"`},
		{Name: "a slip", Schema: "k; amount", File: `{"k":"a","amounts":1}`, Fails: "option sparse"},
		{Name: "no key in common", Schema: kv, File: `{"a":1,"b":2}`, Fails: `have only: "a, b"`},
		{Name: "either order", Schema: "v date", File: `{"v":"03/04/2026"}`, Fails: "option date_order"},
		{Name: "a comma", Schema: "v float64", File: `{"v":"1,234"}`, Fails: "not a float64"},
		{Name: "a fraction", Schema: "v int64", File: `{"v":1.5}`, Fails: "more digits after the point"},
		{Name: "a nested number", Schema: "v int64", File: `{"v":[1]}`, Fails: `not an int64: "[1]"`},
		{Name: "a key twice", Schema: "v int64", File: `{"v":null,"v":2}`, Fails: "this key twice"},
		{Name: "half a pair", Schema: "k", File: `{"k":"\ud83d"}`, Fails: "surrogate"},
		{Name: "not UTF-8", Schema: "k", File: "{\"k\":\"\xe9\"}", Fails: "option encoding"},
		{Name: "cut short", Schema: "v int64", File: lines(`{"v":1}`, "", `{"v":2,"x":"`, `{"v":3}`), Want: rows("1", "3"), Fails: "src, line 3: not a valid JSON object"},
		{Name: "two objects", Schema: "v int64", File: `{"v":1}{"v":2}`, Fails: "text follows the object"},
		{Name: "an array", Schema: kv, File: "\n[{\"v\":1}]", Fails: "line 2: the file is a JSON array"},
		{Name: "indented", Schema: kv, File: "{\n \"v\": 1\n}", Fails: "spread over several lines"},
		{Name: "deep", Schema: "v", File: `{"v":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + "}", Fails: "limit of 1000 levels"},
		{Name: "strict text", Schema: "k", Options: "strict=true", File: `{"k":1}`, Fails: "not the kind of JSON value"},
		{Name: "strict number", Schema: "v int64", Options: "strict=true", File: `{"v":"1"}`, Fails: "not the kind of JSON value"},
		{Name: "strict NaN", Schema: "v float64", Options: "strict=true", File: `{"v":NaN}`, Fails: "not a valid JSON object"},
		{Name: "unknown option", Schema: kv, Options: "date_ordr=dmy", Fails: `did you mean "date_order"?`},
	})
}

func TestStoredNeedsEveryKey(t *testing.T) {
	req := texttest.Request(texttest.Schema(kv), nil)
	req.Stored = true
	if got := texttest.Read(Format{}, texttest.File(`{"k":"a"}`), req, texttest.Plan{}); !strings.Contains(got.Err, `column "v"`) {
		t.Errorf("got %+v", got)
	}
}

func TestInfer(t *testing.T) {
	for _, c := range []struct{ name, options, file, want string }{
		{"types", "", lines(`{"b":true,"i":1,"f":1,"d":"2026-01-31","t":"2026-01-31T10:00:00Z","n":null}`, `{"f":2.000,"late":"x"}`),
			"b bool, i int64, f float64, d date, t timestamp, n string, late string"},
		{"text", "", lines(`{"zip":"12","mixed":1,"nested":{"a":1},"huge":12345678901234567890,"flag":"true"}`, `{"mixed":"x"}`),
			"zip string, mixed string, nested string, huge string, flag string"},
		{"our own NaN", "strict=true", lines(`{"f":"NaN"}`, `{"f":1.0}`), "f float64"},
		{"mixed, under strict", "strict=true", lines(`{"v":1}`, `{"v":"x"}`), "not the kind of JSON value"},
		{"a bad row", "", lines(`{"v":1}`, `{`), "line 2"},
		{"no keys", "", "{}", "no column to infer"},
	} {
		t.Run(c.name, func(t *testing.T) {
			options := texttest.Options(c.options)
			schema, err := Format{}.Infer(texttest.File(c.file), options)
			if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && schema.String() != c.want {
				t.Errorf("got (%s) and %v, want %s", schema, err, c.want)
			}
			texttest.Inferred(t, Format{}, c.file, options)
		})
	}
}

func TestWrite(t *testing.T) {
	const null = texttest.Null
	b, err := texttest.Batch(texttest.Schema(`a"; b bool; f float64; m decimal(5,2); d date`),
		[]string{"é\"\\\n\x01", "true", "1", "-1.5", "2026-01-31"}, []string{null, null, "-Infinity", null, null})
	if err != nil {
		t.Fatal(err)
	}
	want := lines(`{"a\"":"é\"\\\n\u0001","b":true,"f":1.0,"m":-1.50,"d":"2026-01-31"}`, `{"a\"":null,"b":null,"f":"-Infinity","m":null,"d":null}`, "")
	if got, err := texttest.Write(Format{}, format.Plain, nil, b); got != want || err != nil {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}
