package expr

import (
	"errors"
	"strconv"
	"strings"
)

// PathStep leads into a JSON object by a key, or into an array by an index from 0.
type PathStep struct {
	Key     string
	Index   int
	InArray bool
}

var errPath = errors.New("the path cannot be read")

// ParsePath reads one like $.items[0]."unit price". Text that does not start with $ or / is one key.
func ParsePath(path string) (steps []PathStep, err error) {
	rest, rooted := strings.CutPrefix(path, "$")
	switch {
	case path == "", strings.HasPrefix(path, "/"):
		return nil, errPath
	case !rooted:
		return []PathStep{{Key: path}}, nil
	}
	for rest != "" {
		var step PathStep
		ok := false
		switch {
		case strings.HasPrefix(rest, `."`):
			step.Key, rest, ok = strings.Cut(rest[2:], `"`)
			ok = ok && step.Key != "" && !strings.Contains(step.Key, `\`)
		case rest[0] == '.':
			end := 1 + span(rest[1:], func(r rune) bool { return r != '.' && r != '[' })
			step.Key, rest = rest[1:end], rest[end:]
			ok = step.Key != "" && !strings.HasPrefix(step.Key, "*")
		case rest[0] == '[':
			var number string
			number, rest, ok = strings.Cut(rest[1:], "]")
			index, err := strconv.ParseUint(number, 10, 31)
			step, ok = PathStep{Index: int(index), InArray: true}, ok && err == nil
		}
		if !ok {
			return nil, errPath
		}
		steps = append(steps, step)
	}
	return steps, nil
}
