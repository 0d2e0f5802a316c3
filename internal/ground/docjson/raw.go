package docjson

import (
	"bytes"
	"encoding/json"
)

// Canonical sorts the keys of valid JSON, and keeps numbers as they are written.
// Fingerprints hash its result, so it must never change.
func Canonical(raw json.RawMessage) json.RawMessage {
	if raw == nil {
		return nil
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil {
		return raw
	}
	sorted, err := json.Marshal(tree)
	if err != nil {
		return raw
	}
	return sorted
}

// RepeatedKey finds a key that one object in valid JSON has twice. Parsers differ
// on which of its values counts, and [Canonical] keeps only the last.
func RepeatedKey(raw json.RawMessage) (key string, found bool) {
	s := source{text: raw}
	var visit func()
	visit = func() { // Valid JSON nests at most 10,000 deep.
		switch s.peek() {
		case '[':
			s.elements(visit)
		case '{':
			seen := map[string]bool{}
			s.elements(func() {
				name := s.unquote()
				if seen[name] {
					key, found = name, true
				}
				seen[name] = true
				visit()
			})
		default:
			s.skip()
		}
	}
	visit()
	return key, found
}
