package phrase

import (
	"fmt"
	"strings"
)

// Clip cuts a text short if it is too long for a message.
func Clip(text string) string {
	const most = 4000
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// Clipf is fmt.Sprintf, with each argument clipped as it is written, and so after %q has expanded it.
func Clipf(format string, args ...any) string {
	shown := make([]any, len(args))
	for i, arg := range args {
		shown[i] = clipped{arg}
	}
	return fmt.Sprintf(format, shown...)
}

type clipped struct{ value any }

func (c clipped) Format(f fmt.State, verb rune) {
	value := c.value
	if text, ok := value.(string); ok {
		value = Clip(text) // This spares quoting what would not be shown.
	}
	_, _ = f.Write([]byte(Clip(fmt.Sprintf(fmt.FormatString(f, verb), value)))) // It writes to memory.
}
