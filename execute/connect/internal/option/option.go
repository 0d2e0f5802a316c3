// Package option parses the options of inputs and outputs, so that every connector refuses them in the same words.
package option

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

// Parser hands out the user's options by name. Those that were asked for are
// the known ones, so ask for every one before calling Err.
type Parser struct {
	given map[string]string
	known []string
	err   error
}

// NewParser wraps given, which it does not change.
func NewParser(given map[string]string) *Parser { return &Parser{given: given} }

// Text returns an option, and whether it was given.
func (p *Parser) Text(name string) (string, bool) {
	p.known = append(p.known, name)
	text, ok := p.given[name]
	return text, ok
}

// Refuse records that an option's value is not what is wanted.
func (p *Parser) Refuse(name, wanted string) {
	if p.err == nil {
		p.err = fmt.Errorf("the option %s is %q: it must be %s", name, p.given[name], wanted)
	}
}

// Choice returns an option that must be one of choices, or "" if it was not given.
func (p *Parser) Choice(name string, choices ...string) string {
	text, ok := p.Text(name)
	if !ok || slices.Contains(choices, text) {
		return text
	}
	last := len(choices) - 1
	p.Refuse(name, fmt.Sprintf(`"%s" or %q`, strings.Join(choices[:last], `", "`), choices[last]))
	return ""
}

// Bool returns an option that is "true" or "false".
func (p *Parser) Bool(name string, otherwise bool) bool {
	text := p.Choice(name, "true", "false")
	return text == "true" || text == "" && otherwise
}

// Int returns an option that is a whole number from least to most.
func (p *Parser) Int(name string, otherwise, least, most int) int {
	text, ok := p.Text(name)
	if !ok {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		p.Refuse(name, fmt.Sprintf("a whole number from %d to %d", least, most))
		return otherwise
	}
	return n
}

// Rest is for a caller that hands the other options on, in place of Err. It returns a new
// map of those that were not asked for, and the first bad value among those that were.
func (p *Parser) Rest() (map[string]string, error) {
	rest := map[string]string{}
	maps.Copy(rest, p.given)
	for _, name := range p.known {
		delete(rest, name)
	}
	return rest, p.err
}

// Err reports an unknown option, or else the first bad value. use completes "an option for".
func (p *Parser) Err(use string) error {
	for _, name := range slices.Sorted(maps.Keys(p.given)) {
		if slices.Contains(p.known, name) {
			continue
		}
		hint := "it takes none of its own"
		if near := suggest.Nearest(name, p.known); near != "" {
			hint = fmt.Sprintf("did you mean %q?", near)
		} else if len(p.known) > 0 {
			hint = "its own are " + strings.Join(slices.Sorted(slices.Values(p.known)), ", ")
		}
		return fmt.Errorf("%q is not an option for %s: %s", name, use, hint)
	}
	return p.err
}
