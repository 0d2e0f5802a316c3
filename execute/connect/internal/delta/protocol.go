package delta

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// The versions of the protocol from which a table lists its features by name.
const (
	namedReaderFeatures = 3
	namedWriterFeatures = 7
)

// readerFeatures are those that we read by. Of the first two, we refuse only a table that really uses them.
func readerFeatures() []string {
	return []string{"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType"}
}

// writerFeatures are those that we write by. Of the first five, we refuse only a table that really uses them.
func writerFeatures() []string {
	return []string{
		"checkConstraints", "columnMapping", "generatedColumns", "identityColumns", "invariants",
		"appendOnly", "changeDataFeed", "timestampNtz", "vacuumProtocolCheck",
	}
}

func (m *metadata) enables(property string) bool {
	return strings.EqualFold(m.Configuration[property], "true")
}

// checkReadable fails if the rows of a table that exists would be read wrongly.
func (s *snapshot) checkReadable() error {
	switch {
	case s.protocol == nil || s.metadata == nil:
		return refusal("its log has no protocol or no metaData, and so %w", disk.ErrDamaged)
	case s.protocol.Reader > namedReaderFeatures:
		return refusal("it needs a reader of version %d of the protocol, and pipeplan's is of %d", s.protocol.Reader, namedReaderFeatures)
	case s.metadata.Format.Provider != "parquet":
		return refusal("its files are %q, and only Parquet is read", s.metadata.Format.Provider)
	}
	lacked := without(s.protocol.ReaderFeatures, readerFeatures())
	if mode := s.metadata.Configuration["delta.columnMapping.mode"]; mode != "" && !strings.EqualFold(mode, "none") {
		lacked = append(lacked, "columnMapping")
	}
	for _, file := range s.files {
		if file.DeletionVector != nil {
			lacked = append(lacked, "deletionVectors")
			break
		}
	}
	return refuseFeatures(lacked, "read", "have its writer drop that, or copy the rows to a table without it")
}

// checkWritable fails if writing would break a rule of a table that exists.
func (s *snapshot) checkWritable() error {
	if err := s.checkReadable(); err != nil {
		return err
	}
	if s.protocol.Writer > namedWriterFeatures {
		return refusal("it needs a writer of version %d of the protocol, and pipeplan's is of %d", s.protocol.Writer, namedWriterFeatures)
	}
	const expiry = "delta.setTransactionRetentionDuration"
	if _, expires := s.metadata.Configuration[expiry]; expires {
		return refusal("it has %s, and so would forget which of our commits it has, and might take one twice: unset that", expiry)
	}
	lacked := without(s.protocol.WriterFeatures, writerFeatures())
	for feature, key := range map[string]string{
		"invariants": `"delta.invariants"`, "generatedColumns": `"delta.generationExpression"`, "identityColumns": `"delta.identity.`,
	} {
		if strings.Contains(s.metadata.Schema, key) { // It may be in a field at any depth.
			lacked = append(lacked, feature)
		}
	}
	for property := range s.metadata.Configuration {
		if strings.HasPrefix(strings.ToLower(property), "delta.constraints.") {
			lacked = append(lacked, "checkConstraints")
		}
	}
	return refuseFeatures(lacked, "write", "drop that from the table, or write to another")
}

func without(features, known []string) []string {
	return slices.DeleteFunc(slices.Clone(features), func(feature string) bool { return slices.Contains(known, feature) })
}

func refuseFeatures(lacked []string, verb, fix string) error {
	if len(lacked) == 0 {
		return nil
	}
	slices.Sort(lacked)
	return refusal("it uses %s of the Delta protocol, which pipeplan cannot %s: %s", phrase.Names(slices.Compact(lacked)), verb, fix)
}
