// Package connect is the contract between a runner and the places that rows come
// from and go to. Implement a [Source], a [Sink] or both, and register it with
// the runner under a URI scheme.
//
// The required methods are few. A connector opts into more by also implementing
// [Historian], [Versioner], [ReadChecker], [WriteChecker] or [Acknowledger]. The packages
// under this one are the built-in connectors, and docs/extending.md says how to write another.
// Package connecttest checks one.
//
// A connector's errors are shown even for a marked job, so none but a [RowError] may quote data.
package connect
