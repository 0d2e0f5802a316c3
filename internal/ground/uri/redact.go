package uri

import "regexp"

// Redact returns a message without the values of the folders named key=value on its paths, since those are data.
func Redact(message string) string {
	inner := regexp.MustCompile(`(/[^/="\s]+=)[^/":\n]*`)
	outermost := regexp.MustCompile(`((?:^|[\s"])[^/="\s]+=)[^/":\n]*/`)
	return outermost.ReplaceAllString(inner.ReplaceAllString(message, "${1}…"), "${1}…/")
}
