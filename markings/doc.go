// Package markings works out who may read each output of a pipeline, and why.
//
// Any node may declare a [Label], and inputs whose URIs overlap share theirs. For
// an output o:
//
//   - job(o) combines the declared labels of every node that its job reads from,
//     and the final labels of other jobs' outputs that it reads.
//   - flow(o) does the same for only what o is computed from. An output of the same
//     job on the way contributes its declared label, and its own flow less its data
//     removals.
//   - label(o) is its declared label, with job(o) and flow(o) less its removals.
//
// The label of an input's column is in flow(o) only if the column can affect o's rows,
// and in job(o) only if the job reads it. A declared label has the [Levels] below its own.
//
// So an output inherits markings from data that it is not connected to, merely by
// sharing a job with it. A [Removal] that does not hold leaves its marking on:
// every doubt resolves toward the stricter label.
package markings
