package partition

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// duplication is what is known of how a step's rows are divided among the duplicates of a pipeline.
type duplication struct {
	taken  []string // the inputs of which this duplicate has only a part; none if it has all the rows
	across *keying  // what decides the duplicate, if anything is known to
}

// proof is why a stateful step is right on one duplicate's rows.
type proof int

const (
	unproved proof = iota
	byLookup       // one side of a join is whole
	byKey          // rows with equal keys are in one duplicate
)

func duplicateKeys(in []spread) []*keying {
	keyings := make([]*keying, len(in))
	for p, s := range in {
		keyings[p] = s.across
	}
	return keyings
}

// prove returns how a step's rows are divided, given that some of its parents' are, and why it is right on such a part.
func (n need) prove(in []spread) (duplication, proof) {
	d := in[0].duplication
	for _, p := range in[1:] {
		d.taken = unique.United(d.taken, p.taken)
	}
	switch paired := n.paired(duplicateKeys(in)); {
	case n.Broadcast.Safe && in[1].taken == nil:
		return d, byLookup
	case n.FirstIsTable && in[0].taken == nil:
		d.across = in[1].across.rename(n.joinedName)
		return d, byLookup
	case paired == nil:
		return d, unproved
	case n.Mixes: // Only the columns that were paired up hold the key for every parent.
		d.across = d.across.heldBy(paired)
	}
	return d, byKey
}

// joinedName returns the name under which a join gives the value of a right column.
func (n need) joinedName(column string) []string {
	if pair := slices.Index(n.keys[1], column); pair >= 0 {
		return []string{n.keys[0][pair]}
	}
	return []string{column}
}

// amongDuplicates refuses a step whose rows could be in different duplicates of the
// pipeline, and returns how they are divided among those.
func (ch *choice) amongDuplicates() duplication {
	if !slices.ContainsFunc(ch.in, func(p spread) bool { return p.taken != nil }) {
		return duplication{}
	}
	n := ch.node(ch.s)
	d, proved := ch.prove(ch.in)
	switch {
	case ch.Partial, proved == byLookup, ch.mergeFinishes():
	case proved == byKey:
		for _, p := range ch.in {
			ch.relyOn(p.across)
		}
		if name := ch.in[0].across.partitioner; partitioner.Named(name) == nil {
			ch.faults.Warnf("unchecked-key", []string{n.ID}, "use murmur2, crc32 or fnv1a, which each duplicate can check alone",
				"%q is right only if no key of %s is also in another duplicate's partitions, and with the opaque partitioner %q nothing can check that",
				n.ID, phrase.Names(d.taken), name)
		}
	default:
		ch.faults.Errorf("sees-part", []string{n.ID},
			"federate the whole pipeline, which finds each cut itself; or partition the source by this step's key; "+
				"or make it the partial phase of an aggregate, and merge that in a second pipeline",
			"%s %q would see only this duplicate's part of %s, and rows that it needs together may be in other duplicates",
			n.Op.Name(), n.ID, phrase.Names(d.taken))
		return duplication{} // One fault is enough.
	}
	return d
}

// mergeFinishes reports whether the step is rolled up by running it again on its own rows, and those go only to a merge.
func (ch *choice) mergeFinishes() bool {
	staysHere := func(reader int) bool { return logic.Contribution(ch.g.Node(reader).Op) == nil }
	return ch.Rollup.Safe && ch.States == nil && !slices.ContainsFunc(ch.g.Readers(ch.job.Steps[ch.s].Node), staysHere)
}
