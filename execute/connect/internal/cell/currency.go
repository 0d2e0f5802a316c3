package cell

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// IsCurrency reports whether text is a currency's sign, such as "€" or "US$", or its code in ISO 4217.
func IsCurrency(text string) bool {
	sign, size := utf8.DecodeLastRuneInString(text)
	if unicode.Is(unicode.Sc, sign) {
		country := text[:len(text)-size]
		return len(country) <= 2 && strings.TrimFunc(country, unicode.IsUpper) == ""
	}
	_, err := currency.ParseISO(text)
	return err == nil && text == strings.ToUpper(text)
}

// cutCurrency drops a sign, and the spaces beside it, from one end of text.
func cutCurrency(text, sign []byte) (rest []byte, found bool) {
	if len(sign) == 0 {
		return text, false
	}
	if rest, found = bytes.CutPrefix(text, sign); !found {
		rest, found = bytes.CutSuffix(text, sign)
	}
	if !found || len(bytes.TrimSpace(rest)) == 0 {
		return text, false
	}
	return bytes.TrimSpace(rest), true
}

// isAmount reports whether text would be a number, if the currency that it has were the option's.
func (s Spelling) isAmount(text []byte) bool {
	sign := bytes.TrimFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.Is(unicode.Sc, r) })
	if !IsCurrency(string(sign)) {
		return false
	}
	_, p := s.markOf(splitNumber(text, sign), false)
	return p != syntax
}
