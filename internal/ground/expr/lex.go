package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	tokenEnd    tokenKind = iota
	tokenWord             // a keyword or a bare name
	tokenQuoted           // a "name"
	tokenString
	tokenNumber
	tokenParam
	tokenSymbol
)

type token struct {
	kind tokenKind
	text string // without quotes
	at   int    // in bytes
}

func isWordStart(r rune) bool { return r == '_' || unicode.IsLetter(r) }
func isWordPart(r rune) bool  { return isWordStart(r) || unicode.IsDigit(r) || unicode.IsMark(r) }
func isDigit(r rune) bool     { return '0' <= r && r <= '9' }

// span returns the length of the prefix of s whose characters all satisfy in.
func span(s string, in func(rune) bool) int { return len(s) - len(strings.TrimLeftFunc(s, in)) }

// IsName reports whether s needs no quotes to be read as a name.
func IsName(s string) bool {
	first, _ := utf8.DecodeRuneInString(s)
	return isWordStart(first) && span(s, isWordPart) == len(s) && !isReserved(s)
}

// isReserved lists the words that are never bare names. The canonical form quotes just these, so the
// list never changes: a later keyword is one only where the grammar expects it, and a name elsewhere.
func isReserved(word string) bool {
	switch strings.ToUpper(word) {
	case "AND", "OR", "NOT", "IS", "NULL", "IN", "BETWEEN", "LIKE", "CASE", "WHEN", "THEN", "ELSE", "END",
		"AS", "TRUE", "FALSE", "DISTINCT":
		return true
	}
	return false
}

// scan returns the token at or after an offset, and the offset that follows it.
func scan(text string, at int) (token, int, error) {
	at += span(text[at:], unicode.IsSpace)
	rest := text[at:]
	first, _ := utf8.DecodeRuneInString(rest)
	take := func(kind tokenKind, n int) (token, int, error) { return token{kind, rest[:n], at}, at + n, nil }
	switch {
	case rest == "":
		return take(tokenEnd, 0)
	case isWordStart(first):
		return take(tokenWord, span(rest, isWordPart))
	case isDigit(first) || first == '.' && span(rest[1:], isDigit) > 0:
		n := numberLength(rest)
		if span(rest[n:], isWordPart) > 0 {
			return token{}, 0, syntax(text, at, `put a name that starts with a digit in "double quotes"`, "a number runs into a name")
		}
		return take(tokenNumber, n)
	case first == '\'' || first == '"':
		return scanQuoted(text, at)
	case first == ':' && span(rest[1:], isWordStart) > 0:
		n := 1 + span(rest[1:], isWordPart)
		return token{tokenParam, rest[1:n], at}, at + n, nil
	case strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*"):
		return token{}, 0, syntax(text, at, "remove it, or put a space between the signs", "expressions have no comments")
	}
	for _, symbol := range [...]string{"<=", ">=", "<>", "!=", "||", "=", "<", ">", "+", "-", "*", "/", "%", "(", ")", ","} {
		if strings.HasPrefix(rest, symbol) {
			return take(tokenSymbol, len(symbol))
		}
	}
	if form, found := foreignForm(text, at); found {
		return token{}, 0, syntax(text, at, form.fix, "%s", form.cause)
	}
	return token{}, 0, syntax(text, at, `expressions are SQL's: write 'text', "odd name", AND, OR and NOT`, "unexpected %q", first)
}

func numberLength(s string) int {
	n := span(s, isDigit)
	if strings.HasPrefix(s[n:], ".") {
		n += 1 + span(s[n+1:], isDigit)
	}
	if n < len(s) && s[n]|0x20 == 'e' {
		digits := n + 1
		if digits < len(s) && (s[digits] == '+' || s[digits] == '-') {
			digits++
		}
		if count := span(s[digits:], isDigit); count > 0 {
			n = digits + count
		}
	}
	return n
}

// scanQuoted reads text or a name, in which a doubled quote stands for one.
func scanQuoted(text string, at int) (token, int, error) {
	quote, kind := text[at:at+1], tokenString
	if quote == `"` {
		kind = tokenQuoted
	}
	for end := at + 1; ; end++ {
		n := strings.Index(text[end:], quote)
		if n < 0 {
			return token{}, 0, syntax(text, at, "close it; a quote inside is written twice", "a quote is never closed")
		}
		end += n + 1
		if !strings.HasPrefix(text[end:], quote) {
			return token{kind, strings.ReplaceAll(text[at+1:end-1], quote+quote, quote), at}, end, nil
		}
	}
}

// syntax returns a fault of the word or the sign at an offset.
func syntax(text string, at int, fix, format string, args ...any) error {
	_, sign := utf8.DecodeRuneInString(text[at:])
	message := fmt.Sprintf(format, args...) + fmt.Sprintf(" at character %d", utf8.RuneCountInString(text[:at])+1)
	end := at + max(sign, span(text[at:], isWordPart))
	return &Error{Kind: Syntax, Message: message, Fix: fix, Start: at, End: end, placed: true}
}

// FirstToken returns the bytes of text that its first word, sign or quoted name has.
func FirstToken(text string) (start, end int) {
	first, end, _ := scan(text, 0) // After a fault both are 0.
	return first.at, end
}
