// Package graph describes a pipeline: a directed acyclic graph of operators, from
// inputs to outputs.
//
// Add nodes to a [Builder], and Build it. The [Graph] that results is checked and
// immutable, and knows each node's columns and fingerprint. All the faults of a
// wrong pipeline are reported together, each as a [Diagnostic] with a fix.
//
// Operators are plain data whose zero values are the defaults. Their expressions
// are SQL's; docs/expressions.md lists the operators and functions.
package graph
