// Package laws holds only tests: the properties that the planner and the local
// runner must have together, tried on the pipelines of package plantest and judged
// by the oracles under internal/reference.
//
// They use a fixed seed. To explore further:
//
//	go test ./internal/laws -rapid.seed=0 -rapid.checks=5000
package laws
