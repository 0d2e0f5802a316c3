// Package testseed makes a package's property tests repeatable.
package testseed

import (
	"flag"
	"log"
	"testing"

	_ "pgregory.net/rapid" // registers the flags that Main sets
)

// Main runs the tests with a fixed seed, and without rapid's files of failures.
// To explore further, pass -rapid.seed=0 (a random seed) and -rapid.checks=N.
func Main(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
