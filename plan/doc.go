// Package plan compiles a pipeline into jobs that an executor can run, and makes
// the result something to review.
//
// A [Spec] is a graph and its settings, built in Go or read from a document with
// [ParseDocument]. [Compile] runs the passes (packages grouping, profiles,
// markings, checkpoint and partition) and gathers their results in a [Plan].
// [Plan.Explain] says what was decided and why. [Federate] cuts one spec into
// those of several machines and their merge.
//
// Everything here is pure: it reads no file, clock or random source, and the same
// pipeline, declared in any order, gives the same plan to the byte. The JSON of
// documents, plans and jobs is versioned and stays readable. The wording of
// explanations and reasons, and the look of pictures, may change.
package plan
