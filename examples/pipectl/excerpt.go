package main

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/width"

	"github.com/pipeplan/pipeplan/graph"
)

// document is a pipeline's file, as it was read.
type document struct {
	path string
	data []byte
}

// describe returns some diagnostics as text, each under its line of the document if it has one.
func (d document) describe(diagnostics []graph.Diagnostic) string {
	text, _, _ := transform.Bytes(encoding.BOMOverride(encoding.UTF8.NewDecoder()), d.data) // What is not UTF-8 is replaced.
	lines := regexp.MustCompile("\r\n|\r|\n").Split(string(text), -1)
	var out strings.Builder
	var line []rune
	for i, fault := range diagnostics {
		message, fix, _ := strings.Cut(fault.Error(), "\n")
		fmt.Fprintln(&out, message)
		if fault.Line > 0 && fault.Line <= len(lines) {
			if i == 0 || diagnostics[i-1].Line != fault.Line {
				line = []rune(lines[fault.Line-1])
			}
			shown, carets := underline(line, fault.Column-1, fault.EndColumn-1)
			fmt.Fprintf(&out, "  at %s:%d:%d\n    %s\n    %s\n", printable(d.path), fault.Line, fault.Column, shown, carets)
		}
		fmt.Fprintln(&out, fix)
	}
	return out.String()
}

// underline returns the part of a line around some of its characters, and a line with carets under those.
func underline(line []rune, start, end int) (shown, carets string) {
	const around = 50
	start = min(start, len(line))
	end = min(max(end, start), len(line), start+2*around)
	before, fault, after := visible(line[max(start-around, 0):start]), visible(line[start:end]), visible(line[end:min(end+around,
		len(line))])
	before = strings.TrimLeft(before, " ")
	if start > around {
		before = "..." + before
	}
	if end+around < len(line) {
		after += "..."
	}
	return before + fault + after, strings.Repeat(" ", cells(before)) + strings.Repeat("^", max(cells(fault), 1))
}

func visible(text []rune) string { return printable(strings.ReplaceAll(string(text), "\t", " ")) }

// cells returns how many a terminal gives some text.
func cells(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
