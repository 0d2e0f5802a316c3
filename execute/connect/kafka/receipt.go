package kafka

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// receipt names a writer's latest commit. The transaction that sends the rows also
// stores it, as the metadata of an offset in a group that is named like the writer.
type receipt struct {
	ID    string `json:"id"`
	Final bool   `json:"final,omitempty"`
	Build string `json:"build,omitempty"` // a digest, since metadata must be short
}

func receiptFormat() disk.Format { return disk.Format{Kind: "kafka-receipt", Version: 1} }

func digest(build string) string {
	sum := sha256.Sum256([]byte(build))
	return hex.EncodeToString(sum[:16])
}

// writerID is both a transactional ID and a group. No topic or writer has a colon in its name.
func (c *Cluster) writerID(topic, writer string) string {
	if writer == "" {
		return c.config.Prefix + ":" + topic
	}
	return c.config.Prefix + ":" + topic + ":" + writer
}

// lastReceipt looks without taking the writer's ID. A broker answers a commit before it shows the receipt, so one that is not
// expected may be the one before, and is asked for again once no transaction is open. An expected one is returned at
// once, since the transaction of a writer that has died stays open until the caller takes the ID.
func (c *Cluster) lastReceipt(ctx context.Context, name, writerID string, expected func(receipt) bool) (receipt, error) {
	t, err := c.dial(name)
	if err != nil {
		return receipt{}, err
	}
	defer t.client.Close()
	last, err := t.receipt(ctx, writerID, false)
	if err != nil || expected(last) {
		return last, err
	}
	return t.receipt(ctx, writerID, true)
}

// receipt returns the zero value if the cluster has none. If settled, it waits for
// a transaction that is ending, and otherwise it may return the one before.
func (t topic) receipt(ctx context.Context, writerID string, settled bool) (r receipt, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	var text string
	err = retry(ctx, func() error {
		req := kmsg.NewPtrOffsetFetchRequest()
		req.Group, req.RequireStable = writerID, settled
		req.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: t.name, Partitions: []int32{0}}}
		resp, err := req.RequestWith(ctx, t.client)
		if err != nil {
			return err
		}
		err = kerr.ErrorForCode(resp.ErrorCode)
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				if err = errors.Join(err, kerr.ErrorForCode(p.ErrorCode)); p.Metadata != nil {
					text = *p.Metadata
				}
			}
		}
		return err
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return r, failure("looking for the last commit to", t.name, err)
	}
	if text != "" {
		if err := receiptFormat().Decode([]byte(text), &r); err != nil {
			return r, refuse("the record of the last commit to the topic %q %w", t.name, err)
		}
	}
	return r, nil
}
