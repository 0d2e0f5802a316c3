package reference

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

var errNotJSON = errors.New("text that is not JSON")

// members returns the elements of an array or the values of an object, and the keys of those.
func members(container json.RawMessage) (keys []string, values []json.RawMessage) {
	decoder := json.NewDecoder(bytes.NewReader(container))
	opening, _ := decoder.Token()
	for _, isContainer := opening.(json.Delim); isContainer && decoder.More(); {
		if opening == json.Delim('{') {
			key, _ := decoder.Token()
			keys = append(keys, key.(string))
		}
		values = append(values, nil)
		_ = decoder.Decode(&values[len(values)-1]) // It is valid.
	}
	return keys, values
}

func jsonExtract(_ *expr.Expr, args Row) (value.Scalar, error) {
	path, err := expr.ParsePath(args[1].Text)
	var found json.RawMessage
	if err != nil || json.Unmarshal([]byte(args[0].Text), &found) != nil {
		return null(), errNotJSON
	}
	for _, step := range path {
		keys, values := members(found)
		at := slices.Index(keys, step.Key)
		if step.InArray {
			at = step.Index
		}
		if step.InArray != (found[0] == '[') || at < 0 || at >= len(values) {
			return null(), nil
		}
		found = values[at]
	}
	return jsonText(found), nil
}

// jsonText returns a string's text, and the JSON of anything else.
func jsonText(raw json.RawMessage) value.Scalar {
	var s string
	switch {
	case string(raw) == "null":
		return null()
	case json.Unmarshal(raw, &s) == nil:
		return text(s)
	}
	return text(compact(raw))
}

func compact(raw json.RawMessage) string {
	keys, values := members(raw)
	var parts []string
	for i, v := range values {
		parts = append(parts, compact(v))
		if keys != nil {
			parts[i] = quote(keys[i]) + ":" + parts[i]
		}
	}
	switch raw[0] {
	case '[':
		return "[" + strings.Join(parts, ",") + "]"
	case '{':
		return "{" + strings.Join(parts, ",") + "}"
	case '"':
		return quote(jsonText(raw).Text)
	}
	return compactNumber(string(raw))
}

// compactNumber writes one as a float if it has a point or an exponent, at most 15 digits, and an ordinary size.
func compactNumber(written string) string {
	f, err := strconv.ParseFloat(written, 64)
	if err != nil || !strings.ContainsAny(written, ".eE") || f != 0 && (math.Abs(f) < 1e-6 || math.Abs(f) >= 1e21) {
		return written
	}
	exact, _ := new(big.Rat).SetString(written)
	short, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', 14, 64))
	if exact == nil || exact.Cmp(short) != 0 {
		return written
	}
	return string(value.AppendFloat(nil, f))
}

func quote(s string) string {
	escapes := []string{`"`, `\"`, `\`, `\\`, "\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`}
	for c := range ' ' {
		escapes = append(escapes, string(c), fmt.Sprintf(`\u%04X`, c))
	}
	return `"` + strings.NewReplacer(escapes...).Replace(s) + `"`
}

func explode(op graph.Explode, out *table, in table) error {
	if err := in.exact([]string{op.Column}); err != nil {
		return err
	}
	out.inherit(in)
	for _, row := range in.rows {
		array := row[in.schema.Index(op.Column)]
		if array.Null {
			continue
		}
		var elements []json.RawMessage
		if err := json.Unmarshal([]byte(array.Text), &elements); err != nil || elements == nil {
			return errors.New("text that is not a JSON array")
		}
		for _, element := range elements {
			out.rows = append(out.rows, append(slices.Clip(row), cell{Scalar: jsonText(element)}))
		}
	}
	return nil
}
