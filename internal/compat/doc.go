// Package compat holds the tests of the promises in docs/compatibility.md: that the
// recorded API still stands, and that what earlier releases stored still opens.
package compat
