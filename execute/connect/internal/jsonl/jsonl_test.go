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
		{Name: "text after an object", Schema: "v int64", File: `{"v":1},`, Fails: "text follows the object"},
		{Name: "deep", Schema: "v", File: `{"v":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + "}", Fails: "limit of 1000 levels"},
		{Name: "strict text", Schema: "k", Options: "strict=true", File: `{"k":1}`, Fails: "not the kind of JSON value"},
		{Name: "strict number", Schema: "v int64", Options: "strict=true", File: `{"v":"1"}`, Fails: "not the kind of JSON value"},
		{Name: "strict NaN", Schema: "v float64", Options: "strict=true", File: `{"v":NaN}`, Fails: "not a valid JSON object"},
		{Name: "unknown option", Schema: kv, Options: "date_ordr=dmy", Fails: `did you mean "date_order"?`},
	})
}

func TestFramings(t *testing.T) {
	const a, b = `{"k":"}{\"","v":1}`, "{\r\n \"v\": 2,\r\n \"x\": [{}]\r\n}"
	both := rows(`}{"|1`, "∅|2")
	texttest.Run(t, Format{}, []texttest.Case{
		{Name: "an array", Schema: kv, File: "\n[" + a + ",\n" + b + "]\n\n", Want: both},
		{Name: "an empty array", Schema: kv, File: "[ ]"},
		{Name: "indented", Schema: kv, File: b + "\n" + a, Want: rows(both[1], both[0])},
		{Name: "broken after a key", Schema: kv, File: "{\"k\":\"a\",\n \"v\":1}{\"v\":2}", Want: rows("a|1", "∅|2")},
		{Name: "no line ends", Schema: kv, File: a + `{"v":2}`, Want: both},
		{Name: "some line ends", Schema: kv, File: lines(`{"v":0}`, a+` {"v":2}`), Want: rows("∅|0", both[0], both[1])},
		{Name: "a value's own lines", Schema: "x", File: "[{\"x\":[1,\n2]}]", Want: rows("[1,\n2]")},
		{Name: "a bad value", Schema: kv, File: "[" + b + ",\n{\"v\":\"x\"}," + a + "]", Want: rows(both[1], both[0]),
			Fails: `line 5, column "v"`},
		{Name: "a key twice", Schema: kv, File: `[{"v":1,"v":2},` + a + "]", Want: both[:1], Fails: "this key twice"},
		{Name: "cut after an object", Schema: kv, File: "[" + a + ",\n" + a + ",\n", Fails: "line 2: the array is not closed"},
		{Name: "cut inside one", Schema: kv, File: "[" + a + ",\n{\"v\":", Fails: "line 2: not a valid JSON object"},
		{Name: "two arrays", Schema: kv, File: "[" + a + "]\n[" + a + "]", Fails: "line 1: text follows the array"},
		{Name: "numbers", Schema: kv, File: "[1, 2]", Fails: "each row must be an object"},
	})
	const many = 200_000 // Their one line is longer than a head.
	got := texttest.Read(Format{}, texttest.File(strings.Repeat(`{"v":1}`, many)),
		texttest.Request(texttest.Schema("v int64"), nil), texttest.Plan{})
	if len(got.Rows) != many {
		t.Errorf("got %d rows and %q", len(got.Rows), got.Err)
	}
}

func TestDottedNames(t *testing.T) {
	const event = `{"op":"c","before":null,"after":{"id":1,"at":{"x":2}}}`
	late := strings.Repeat(`{"op":"c","user":{"id":1}}`+"\n", 10_100) + `{"id":2}`
	texttest.Run(t, Format{}, []texttest.Case{
		{Name: "inside", Schema: "after.id int64; after.at.x int64; before.id int64", File: event, Want: rows("1|2|∅")},
		{Name: "the object too", Schema: "after.at; after.at.x int64", File: event, Want: rows(`{"x":2}|2`)},
		{Name: "the very name prevails", Schema: "a.b int64", File: lines(`{"a":{"b":1},"a.b":2}`, `{"a.b":3,"a":{"b":4}}`, `{"a":{"b":5}}`),
			Want: rows("2", "3", "5")},
		{Name: "a dot in an inner key", Schema: "a.b.c int64", File: lines(`{"a":{"b.c":1}}`, `{"a.b":{"c":2}}`), Want: rows("1", "2")},
		{Name: "no object", Schema: "a.b", File: lines(`{"a":{"b":"x"}}`, `{"a":[{"b":1}]}`, `{"a":"b"}`), Want: rows("x", "∅", "∅")},
		{Name: "twice", Schema: "a.b", File: `{"a":{"b":1},"a":{"b":2}}`, Fails: "this key twice"},
		{Name: "only nested", Schema: "op; id int64", File: event, Fails: `"after.id"; declare it by that dotted name`},
		{Name: "only in an array", Schema: "id int64", File: `{"data":[{"id":1}]}`, Fails: `"data[].id"; declare the array as a string`},
		{Name: "nested, and sparse", Schema: "op; id int64", Options: "sparse=true", File: event, Want: rows("c|∅")},
		{Name: "a slip inside", Schema: "op; after.ID", File: event, Fails: `one like it: "after.id"`},
		{Name: "words joined otherwise", Schema: "k; paid_at", File: `{"k":1,"Paid At":2}`, Fails: `one like it: "Paid At"`},
	})
	wrapped := `{"data":[` + strings.Repeat(`{"id":1},`, 200_000) + `{}]}`
	got := texttest.Read(Format{}, texttest.File(wrapped), texttest.Request(texttest.Schema("id"), nil), texttest.Plan{})
	if !strings.Contains(got.Err, "data[].id") {
		t.Errorf("one row, longer than a head: got %+v", got)
	}
	got = texttest.Read(Format{}, texttest.File(late), texttest.Request(texttest.Schema("op; id int64"), nil), texttest.Plan{})
	if len(got.Rows) != 10_101 || got.Lines()[10_100] != "∅|2" {
		t.Errorf("a key of the rows' own, past the head: got %d rows and %q", len(got.Rows), got.Err)
	}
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
			"zip string, mixed string, nested string, nested.a int64, huge string, flag string"},
		{"our own NaN", "strict=true", lines(`{"f":"NaN"}`, `{"f":1.0}`), "f float64"},
		{"mixed, under strict", "strict=true", lines(`{"v":1}`, `{"v":"x"}`), "not the kind of JSON value"},
		{"a bad row", "", lines(`{"v":1}`, `{`), "line 2"},
		{"no keys", "", "{}", "no column to infer"},
	} {
		t.Run(c.name, func(t *testing.T) {
			options := texttest.Options(c.options)
			got, err := Format{}.Infer(texttest.File(c.file), options)
			if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && got.Schema.String() != c.want {
				t.Errorf("got (%s) and %v, want %s", got.Schema, err, c.want)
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
