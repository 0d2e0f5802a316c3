package textfile

import "bytes"

// A line ends with LF, CRLF or a CR alone.

// CountLines returns the number of line ends in text, which must not part a CRLF.
func CountLines(text []byte) int64 {
	lines := bytes.Count(text, []byte{'\n'})
	for {
		i := bytes.IndexByte(text, '\r')
		if i < 0 {
			return int64(lines)
		}
		text = text[i+1:]
		if len(text) == 0 || text[0] != '\n' {
			lines++
		}
	}
}

// LineEnd returns where the line that holds text[at] ends, and where the next one starts.
func LineEnd(text []byte, at int) (end, next int) {
	for end = at; end < len(text); end++ {
		if c := text[end]; c == '\n' || c == '\r' {
			return end, SkipLineEnd(text, end)
		}
	}
	return end, end
}

// SkipLineEnd returns the offset that follows the line end at text[end].
func SkipLineEnd(text []byte, end int) int {
	if text[end] == '\r' && end+1 < len(text) && text[end+1] == '\n' {
		return end + 2
	}
	return end + 1
}

// LastLine returns where the last line of text starts. A CR that ends text does
// not count, since an LF may follow.
func LastLine(text []byte) int {
	for i := len(text) - 1; i >= 0; i-- {
		if c := text[i]; c == '\n' || c == '\r' && i+1 < len(text) {
			return i + 1
		}
	}
	return 0
}

// LastLines returns where the last n lines of text start, or -1 if it has fewer. Text ends with a line end. Blank
// lines count only if they lie between others, and between says so.
func LastLines(text []byte, n int, blank func([]byte) bool, between bool) int {
	start, begun := len(text), false
	for n > 0 {
		if start == 0 {
			return -1
		}
		end := start
		line := bytes.TrimSuffix(bytes.TrimSuffix(text[:end], []byte("\n")), []byte("\r"))
		start = bytes.LastIndexAny(line, "\r\n") + 1
		filled := !blank(text[start:end])
		begun = begun || filled
		if filled || begun && between {
			n--
		}
	}
	return start
}
