package operator

// ContributionFeature is that of an input or an output that is a federation's contribution.
// Executors see to it, and connectors have only ordinary rows.
const ContributionFeature = "contribution"

// TagColumn is the column that executors add to a contribution, to say where each row comes from.
const TagColumn = "_pipeplan"
