// Package connect is the contract between a runner and the places that rows come
// from and go to. Implement a [Source], a [Sink] or both, and register it with
// the runner under a URI scheme.
//
// The required methods are few. A connector opts into more by also implementing
// [Versioner], [ReadChecker] or [WriteChecker]. Packages file and memory are the
// built-in connectors.
package connect
