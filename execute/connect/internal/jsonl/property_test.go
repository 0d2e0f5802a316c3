package jsonl

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
)

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { texttest.RoundTrip(t, Format{}, nil, nil) })
}

func optionSets() []string {
	return []string{"", "strict=true", "sparse=true date_order=mdy century_start=1950 epoch_unit=s"}
}

func schemas() []string {
	return []string{"k; v", "k; v int64", "v float64; k decimal(6,2)", "k date; v timestamp", "k bool", "v.k; k; v"}
}

func checkAnyText(t texttest.Failer, data, schema, options string, chunk int) {
	texttest.Steady(t, Format{}, data, texttest.Request(texttest.Schema(schema), texttest.Options(options)), chunk, 3*chunk)
	texttest.Inferred(t, Format{}, data, texttest.Options(options))
	for line := range strings.FieldsFuncSeq(data, func(r rune) bool { return r == '\n' || r == '\r' }) {
		checkAgainstLibrary(t, line)
	}
}

// checkAgainstLibrary checks that a line is a row just if encoding/json takes it, and has the same text.
func checkAgainstLibrary(t texttest.Failer, line string) {
	several := nextObject([]byte(line), 0) < len(line)
	if !strings.HasPrefix(line, "{") || !utf8.ValidString(line) || len(line) > maxDepth || several {
		return
	}
	read := func(schema string) texttest.Result {
		req := texttest.Request(texttest.Schema(schema), texttest.Options("strict=true sparse=true"))
		return texttest.Read(Format{}, texttest.File(line), req, texttest.Plan{})
	}
	var object map[string]json.RawMessage
	valid := json.Unmarshal([]byte(line), &object) == nil
	if got := read("a key that no line has"); valid != (len(got.Rows) == 1) {
		t.Fatalf("%q: valid is %t, but got %+v", line, valid, got)
	}
	want := texttest.Null
	if got := read("k"); len(got.Rows) == 1 && object["k"] != nil && (json.Unmarshal(object["k"], &want) != nil || got.Rows[0][0] != want) {
		t.Fatalf("%q: got %q, want %q", line, got.Rows[0][0], want)
	}
}

func TestAnyTextReadsTheSameInAnyChunks(t *testing.T) {
	value := rapid.OneOf(
		rapid.SampledFrom([]string{"1", "-0.5e1", "null", "true", `"a"`, `"\u00e9\n"`, `""`, `"13/1/2026"`, `[1,{"k":[]}]`,
			"NaN", "{\n\"k\":1}"}),
		texttest.Pieces(4, "{", "}", "[", "]", `"`, `\`, ":", ",", "0", "1", ".", "e", "-", " ", `\ud83d`, "\xff"))
	line := rapid.Custom(func(t *rapid.T) string {
		var members []string
		for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{`"k":`, `"v":`, ` "v" : `, `"x":`, `"\u006b":`}), 0, 3).Draw(t, "keys") {
			members = append(members, key+value.Draw(t, "value"))
		}
		return "{" + strings.Join(members, ",") + "}" + rapid.SampledFrom([]string{"\n", "\r\n", "\r", " \n\n", "", ",", "]"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SampledFrom([]string{"", "", "["}).Draw(t, "start") + strings.Join(rapid.SliceOfN(line, 0, 8).Draw(t, "lines"), "")
		checkAnyText(t, data, rapid.SampledFrom(schemas()).Draw(t, "schema"), rapid.SampledFrom(optionSets()).Draw(t, "options"), rapid.IntRange(1, 30).Draw(t, "chunk"))
	})
}

func FuzzRead(f *testing.F) {
	for i, seed := range []string{
		"{\"k\":\"a\\u00e9\\ud83d\\ude00\\n\",\"v\":1}\r\n\n{ \"v\" : null, \"x\":{\"k\":[1,true,{}]} }",
		`{"k":-12.50,"v":1e-3}` + "\n" + `{"v":NaN,"k":"7"}`,
		`{"k":"13/04/2026","v":"4 Mar 2026 1:02:03.5 PM +01:00"}` + "\r" + `{"k":false,"v":1700000000}`,
	} {
		for j := range schemas() {
			f.Add(seed, uint8(j), uint8(i+j), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, data string, schema, options, chunk uint8) {
		checkAnyText(t, data, schemas()[int(schema)%len(schemas())], optionSets()[int(options)%len(optionSets())], 1+int(chunk)+len(data)/8)
	})
}

func BenchmarkRead(b *testing.B) {
	rows := texttest.GroupBy(400_000)
	data, err := texttest.Write(Format{}, format.Plain, nil, rows)
	if err != nil {
		b.Fatal(err)
	}
	texttest.BenchRead(b, Format{}, data, rows, 0, 6)
}

func BenchmarkWrite(b *testing.B) {
	texttest.BenchWrite(b, Format{}, format.Plain, texttest.GroupBy(200_000))
}
