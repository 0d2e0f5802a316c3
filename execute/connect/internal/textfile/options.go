package textfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

// Options hands out the user's options by name. Those that were asked for are
// the known ones, so ask for every one before calling Err.
type Options struct {
	given map[string]string
	known []string
	err   error
}

// NewOptions wraps given, which it does not change.
func NewOptions(given map[string]string) *Options { return &Options{given: given} }

// Text returns an option, and whether it was given.
func (o *Options) Text(name string) (string, bool) {
	o.known = append(o.known, name)
	text, ok := o.given[name]
	return text, ok
}

// Refuse records that an option's value is not what is wanted.
func (o *Options) Refuse(name, wanted string) {
	if o.err == nil {
		o.err = fmt.Errorf("the option %s is %q: it must be %s", name, o.given[name], wanted)
	}
}

// Choice returns an option that must be one of choices, or "" if it was not given.
func (o *Options) Choice(name string, choices ...string) string {
	text, ok := o.Text(name)
	if !ok || slices.Contains(choices, text) {
		return text
	}
	last := len(choices) - 1
	o.Refuse(name, fmt.Sprintf(`"%s" or %q`, strings.Join(choices[:last], `", "`), choices[last]))
	return ""
}

// Bool returns an option that is "true" or "false".
func (o *Options) Bool(name string, otherwise bool) bool {
	text := o.Choice(name, "true", "false")
	return text == "true" || text == "" && otherwise
}

// Int returns an option that is a whole number from least to most.
func (o *Options) Int(name string, otherwise, least, most int) int {
	text, ok := o.Text(name)
	if !ok {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		o.Refuse(name, fmt.Sprintf("a whole number from %d to %d", least, most))
		return otherwise
	}
	return n
}

// ChunkSize takes the option chunk_bytes.
func (o *Options) ChunkSize() int { return o.Int("chunk_bytes", 1<<18, 1, MaxRecord) }

// Err reports an unknown option, or else the first bad value. use completes "an option for".
func (o *Options) Err(use string) error {
	for _, name := range slices.Sorted(maps.Keys(o.given)) {
		if slices.Contains(o.known, name) {
			continue
		}
		hint := "it takes none of its own"
		if near := suggest.Nearest(name, o.known); near != "" {
			hint = fmt.Sprintf("did you mean %q?", near)
		} else if len(o.known) > 0 {
			hint = "its own are " + strings.Join(slices.Sorted(slices.Values(o.known)), ", ")
		}
		return fmt.Errorf("%q is not an option for %s: %s", name, use, hint)
	}
	return o.err
}
