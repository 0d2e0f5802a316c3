package main

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/graph"
)

// pairs is a flag that is repeated, as name=value.
type pairs map[string]string

func (p pairs) String() string { return "" }

func (p pairs) Set(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok || name == "" {
		return errors.New("write it as name=value")
	}
	p[name] = value
	return nil
}

// limits is a flag that is repeated, as name=n.
type limits graph.Limits

const limitNames = "Steps, Bytes, Terms, PatternSize or Work"

func (l *limits) String() string { return "" }

func (l *limits) Set(text string) error {
	fields := map[string]*int{"steps": &l.Steps, "bytes": &l.Bytes, "terms": &l.Terms, "patternsize": &l.PatternSize, "work": &l.Work}
	name, value, _ := strings.Cut(text, "=")
	field := fields[strings.ToLower(name)]
	if field == nil {
		return errors.New("write it as name=n, where the name is " + limitNames)
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return errors.New("a limit is a whole number above 0")
	}
	*field = n
	return nil
}

// list is a flag that is repeated.
type list []string

func (l *list) String() string { return strings.Join(*l, ", ") }

func (l *list) Set(text string) error {
	*l = append(*l, text)
	return nil
}

// printable escapes what a terminal would obey, except line breaks. Names and errors may hold anything.
func printable(text string) string {
	var s strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsGraphic(r) {
			s.WriteRune(r)
		} else {
			s.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return s.String()
}
