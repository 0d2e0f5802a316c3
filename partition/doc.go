// Package partition makes stateful steps right when their rows are spread over shards.
//
// It cuts each job into stages, each run as identical shards and joined by
// exchanges. Every step provides a spread of its rows, and a stateful one requires
// that certain rows meet. The step gets the first [Strategy] that is safe, unless
// estimates favour a later one or the user forces another. States are shipped,
// never results: an average crosses as a sum and a count.
//
// The law that this keeps: any partitioning of the input, any number of shards and
// any safe strategy give the same rows as one machine would.
//
// A host that spreads work itself can use this package alone. A [Layout] says which
// partitions each shard takes, what each stage computes, and the schema of all that
// crosses. [Divide] uses the same proofs to place steps on machines that never talk to each other.
package partition
