// Package docschema holds the JSON Schema of a pipeline's document, by which a text editor completes and checks one.
//
// It is derived from the Go types that documents are read into. It knows their fields and the kinds of their
// values; expressions, and what one field requires of another, are for [plan.AnalyzeDocument] to check.
package docschema

import _ "embed" // for the schema

//go:embed document.schema.json
var text string

// JSON returns the schema, which is of draft 7.
func JSON() string { return text }
