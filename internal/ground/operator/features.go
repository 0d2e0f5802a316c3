package operator

// ContributionFeature is that of an input or an output that is a federation's contribution.
// Executors see to it, and connectors have only ordinary rows.
const ContributionFeature = "contribution"

// TagColumn is the column that executors add to a contribution, to say where each row comes from.
const TagColumn = "_pipeplan"

// CombineFeature is that of an aggregate in that phase.
const CombineFeature = "phase combine"

// IncrementalInputFeature is that of an incremental input. An executor that claims it may still read all of the input.
const IncrementalInputFeature = "input incremental"

// The features of outputs, which their executors and their connectors must both claim.
const (
	PartitionByFeature       = "write partition_by"
	ReplacePartitionsFeature = "write replace_partitions"
	UpsertFeature            = "write upsert"
	// IncrementalFeature is that of a job which gives an output only what is new in its inputs. Passing over that would
	// repeat rows. A sink that claims it can also add to an output which it would otherwise replace.
	IncrementalFeature = "write incremental"
)
