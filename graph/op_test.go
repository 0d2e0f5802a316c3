package graph_test

import (
	"math/rand"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/quick"

	"github.com/pipeplan/pipeplan/graph"
)

func TestEveryOperatorIsListed(t *testing.T) {
	var listed []string
	for _, op := range graph.Operators().All() {
		listed = append(listed, reflect.TypeOf(op).Name())
	}
	files, _ := filepath.Glob("*.go")
	found := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range regexp.MustCompile(`(?m)^func \((?:\w+ )?(\w+)\) with\(`).FindAllStringSubmatch(string(text), -1) {
			found++
			if !slices.Contains(listed, m[1]) {
				t.Errorf("the operator %s is not in Operators().All, so documents cannot name it", m[1])
			}
		}
	}
	if found < len(listed) {
		t.Errorf("only %d operators were found in the source, of %d", found, len(listed))
	}
}

// released has the fields of the first release, by type. It never grows.
const released = `
	Input URI Schema Options MaxBadRows Time Static
	EventTime Column Delay Idle MaxAhead
	Select Columns
	Filter Where
	Join Type On Within
	Within Left Right Span
	Union
	Aggregate By Columns Window Phase Of
	Window Column Size Slide Zone Gap
	Sort Order Limit Per
	Custom Kind Version Config Schema State Key Preserves Volatile
	Output URI Options Write Expect
	Expect Unique Rows Checks
	RowRange Min Max`

// A released executor or connector would pass over an operator or a field that it does not know.
func TestWhatIsNewIsAFeature(t *testing.T) {
	fields := map[string][]string{}
	for line := range strings.Lines(strings.TrimSpace(released)) {
		words := strings.Fields(line)
		fields[words[0]] = words[1:]
	}
	for _, op := range graph.Operators().All() {
		filled := reflect.New(reflect.TypeOf(op)).Elem()
		features := func() []string {
			parsed, _ := graph.Operators().Parse(filled.Interface().(graph.Op)) // Its text need not be valid.
			return parsed.Features()
		}
		if _, old := fields[filled.Type().Name()]; !old {
			if !slices.Contains(features(), "operator "+op.Name()) {
				t.Errorf("the Features of %T lack %q", op, "operator "+op.Name())
			}
			continue
		}
		setNewFields(filled, fields, func(field string) {
			if len(features()) == 0 {
				t.Errorf("%s is newer than the first release, but the Features of %T do not tell of it", field, op)
			}
		})
		if got := features(); len(got) > 0 {
			t.Errorf("%T uses nothing new, but has the Features %q", op, got)
		}
	}
}

// setNewFields sets each field under v that is not released, one at a time, and calls check meanwhile.
func setNewFields(v reflect.Value, released map[string][]string, check func(field string)) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	old, ours := released[v.Type().Name()]
	for i := 0; ours && i < v.NumField(); i++ {
		name := v.Type().Field(i).Name
		if slices.Contains(old, name) {
			setNewFields(v.Field(i), released, check)
			continue
		}
		random := rand.New(rand.NewSource(1))
		for v.Field(i).IsZero() {
			some, _ := quick.Value(v.Field(i).Type(), random)
			v.Field(i).Set(some)
		}
		check(v.Type().Name() + "." + name)
		v.Field(i).SetZero()
	}
}
