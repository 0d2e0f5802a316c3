package table

import (
	"bytes"

	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// TailLines is how many of a file's last lines, blank ones aside, may hold a total or a note in place of a row.
const TailLines = 5

// Tail is how the end of a file is read. The reader keeps all the lines that it concerns in the last chunk.
type Tail struct {
	// Checked means that the rows in the last [TailLines] may hold no text that is foreign to its column, wanted or not.
	Checked bool
	// Footer is how many lines below the table are left out. Blank ones at the very end do not count.
	Footer int
	// Advice, unless nil, returns what to say before the cure of a stray record among those rows, or "".
	Advice func(text []byte, f Fault) string
}

func (l Layout) isBlank(line []byte) bool {
	return len(bytes.TrimSpace(line)) == 0 || l.Blank(line)
}

// cut is the format's Cut, less the lines that may turn out to be the file's last. It gives
// up on checking them if they are very long, or if very many blank ones follow.
func (l Layout) cut(text []byte) int {
	if l.Tail.Checked {
		whole := l.cutBefore(text, l.Tail.Footer+TailLines)
		if whole > 0 || len(text) < textfile.HeadSize {
			return whole
		}
	}
	return l.cutBefore(text, l.Tail.Footer)
}

func (l Layout) cutBefore(text []byte, lines int) int {
	if lines == 0 {
		return l.Cut(text)
	}
	start := textfile.LastLines(text[:textfile.LastLine(text)], lines, l.isBlank, false)
	return l.Cut(text[:max(start, 0)])
}

// withoutFooter returns the text that ends a file, less its footer. It reports false if the text has too few lines.
func (l Layout) withoutFooter(text []byte) (_ []byte, ok bool) {
	start := textfile.LastLines(text, l.Tail.Footer, l.isBlank, true)
	return text[:max(start, 0)], start >= 0
}

// TailStart returns where the last [TailLines] of a text start.
func (l Layout) TailStart(text []byte) int {
	return max(textfile.LastLines(text, TailLines, l.isBlank, false), 0)
}
