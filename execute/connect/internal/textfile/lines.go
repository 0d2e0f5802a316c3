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
