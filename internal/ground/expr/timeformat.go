package expr

import (
	"fmt"
	"strings"
)

// TimePart is a piece of the format of strftime or strptime: a directive, or else text.
type TimePart struct {
	// Directive is the letter after the %, or 0.
	Directive byte
	// Unpadded means that a number is written without its leading zeros, as by %-d.
	Unpadded bool
	Text     string
}

// The directives that can be read, those that can only be written, and those that may be unpadded.
const (
	readDirectives     = "YymdjHIMSfgpbBaAz"
	writtenDirectives  = "GVuw"
	unpaddedDirectives = "ymdjHIMS"
)

// Digits returns how many a directive's number has when it is padded, or 0 if it is not a number.
func (p TimePart) Digits() int {
	switch p.Directive {
	case 'f':
		return 6
	case 'Y', 'G':
		return 4
	case 'j', 'g':
		return 3
	case 'y', 'm', 'd', 'H', 'I', 'M', 'S', 'V':
		return 2
	case 'u', 'w':
		return 1
	}
	return 0
}

// ParseTimeFormat cuts a format into its parts. It is for reading times, or else for writing them.
func ParseTimeFormat(format string, reading bool) (parts []TimePart, err error) {
	known := readDirectives
	if !reading {
		known += writtenDirectives
	}
	for format != "" {
		text, rest, found := strings.Cut(format, "%")
		if text != "" {
			parts = append(parts, TimePart{Text: text})
		}
		if !found {
			break
		}
		var part TimePart
		rest, part.Unpadded = strings.CutPrefix(rest, "-")
		if rest != "" {
			part.Directive, format = rest[0], rest[1:]
		}
		switch letter := rune(part.Directive); {
		case letter == '%' && !part.Unpadded:
			part = TimePart{Text: "%"}
		case !strings.ContainsRune(known, letter), part.Unpadded && !strings.ContainsRune(unpaddedDirectives, letter):
			return nil, fmt.Errorf("a %% must be followed by %%, by one of %s, or by - and one of %s", known, unpaddedDirectives)
		}
		parts = append(parts, part)
	}
	if reading {
		err = checkUnambiguous(parts)
	}
	return parts, err
}

// checkUnambiguous refuses a format that gives a field of a time in two ways.
func checkUnambiguous(parts []TimePart) error {
	for _, rivals := range []string{"Yy", "mbBj", "dj", "HI", "Hp", "M", "S", "fg", "z"} {
		count := 0
		for _, p := range parts {
			if p.Directive != 0 && strings.IndexByte(rivals, p.Directive) >= 0 {
				count++
			}
		}
		if count > 1 {
			return fmt.Errorf("only one of the directives %s can be read, and only once", rivals)
		}
	}
	return nil
}
