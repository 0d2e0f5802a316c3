package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/message"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Config says how to reach a cluster, and what pipelines may do there.
type Config struct {
	// Brokers are the addresses to start from. There must be one.
	Brokers []string
	// Client holds further options for every client: TLS, SASL, a logger. It must
	// not set a group, a transactional ID or anything to consume.
	Client []kgo.Opt
	// Allow, unless nil, says which topics pipelines may read and write. Without it
	// they may use any that the credentials can, but for those that start with "__".
	Allow func(topic string, write bool) bool
	// Decoders are the formats that an input's option "format" may name, beside
	// "json" and "text".
	Decoders map[string]Decoder
	// Registry, unless nil, adds the format "registry", for records that name their schemas.
	Registry Registry

	// Prefix starts the ID of each transaction and group. Empty means "pipeplan".
	Prefix string
	// Timeout bounds each exchange with the cluster, a whole commit included. Zero
	// means a minute. The brokers must allow transactions half as long again.
	Timeout time.Duration
	// MaxPending is the most bytes, once compressed, that an output may hold for one
	// commit. Zero means 512 MiB.
	MaxPending int
}

// Decoder turns a record's value, which is nil in a tombstone, into a row: one value
// for each of the columns, as column.Batch's AppendRow takes them. A nil row skips
// the record, and an error makes it a bad one. It is called from many goroutines.
type Decoder func(value []byte, columns graph.Schema) ([]any, error)

// Cluster is a [connect.Source] and a [connect.Sink]. It is safe for concurrent
// use, and has connections only while an input or an output is open.
type Cluster struct {
	config    Config
	formats   map[string]message.Func
	batchSize int // the most that the host's options let a client send

	mu    sync.Mutex
	seats map[string]*seat // by transactional ID
}

var (
	_ connect.Source       = (*Cluster)(nil)
	_ connect.ReadChecker  = (*Cluster)(nil)
	_ connect.Sink         = (*Cluster)(nil)
	_ connect.WriteChecker = (*Cluster)(nil)
)

// New checks the configuration. It does not connect.
func New(config Config) (*Cluster, error) {
	switch {
	case len(config.Brokers) == 0 || slices.Contains(config.Brokers, ""):
		return nil, errors.New("kafka: give the address of a broker")
	case config.Timeout < 0 || config.MaxPending < 0:
		return nil, errors.New("kafka: Timeout and MaxPending cannot be negative")
	}
	config.Brokers, config.Client = slices.Clone(config.Brokers), slices.Clone(config.Client)
	config.Prefix = cmp.Or(config.Prefix, "pipeplan")
	config.Timeout = cmp.Or(config.Timeout, time.Minute)
	config.MaxPending = cmp.Or(config.MaxPending, 512<<20)
	c := &Cluster{config: config, formats: map[string]message.Func{}, seats: map[string]*seat{}}
	for _, name := range slices.Sorted(maps.Keys(config.Decoders)) {
		taken := name == "json" || name == "text" || name == message.RegistryFormat && config.Registry != nil
		if name == "" || taken || config.Decoders[name] == nil {
			return nil, fmt.Errorf("kafka: the decoder %q is nil, or needs another name", name)
		}
		c.formats[name] = message.Func(config.Decoders[name])
	}
	client, err := kgo.NewClient(c.options()...)
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	defer client.Close()
	size, _ := client.OptValue(kgo.ProducerBatchMaxBytes).(int32)
	versions, _ := client.OptValue(kgo.MaxVersions).(*kversion.Versions)
	c.batchSize, c.config.Client = int(size), append(config.Client, kgo.MaxVersions(capped(versions)))
	return c, nil
}

// capped returns the given versions of the protocol, less those that we cannot use.
func capped(given *kversion.Versions) *kversion.Versions {
	most := map[kmsg.Key]int16{
		// With later ones, the broker ends each epoch itself, and topics go by their IDs.
		kmsg.Produce: 11, kmsg.TxnOffsetCommit: 4, kmsg.EndTxn: 4,
		// With later ones, a receipt seems to be missing if the client fails to look up the topic's ID.
		kmsg.OffsetFetch: 9,
	}
	versions := new(kversion.Versions)
	cmp.Or(given, kversion.Stable()).EachMaxKeyVersion(func(key, version int16) {
		versions.SetMaxKeyVersion(key, min(version, cmp.Or(most[kmsg.Key(key)], version)))
	})
	return versions
}

// Claims implements execute.Claimer: a dataset may have wide decimals.
func (*Cluster) Claims(feature string) bool { return feature == logic.WideFeature }

// options puts ours after the host's, so that the guarantees hold whatever those say.
func (c *Cluster) options(ours ...kgo.Opt) []kgo.Opt {
	return slices.Concat([]kgo.Opt{kgo.SeedBrokers(c.config.Brokers...)}, c.config.Client, ours)
}

// topicOf returns the topic that a URI names, if pipelines may use it.
func (c *Cluster) topicOf(uri string, write bool) (string, error) {
	_, rest, _ := strings.Cut(uri, "://")
	_, topic, _ := strings.Cut(rest, "/")
	if !isName(topic) {
		return "", fmt.Errorf(`%q names no topic: write it as "kafka://connection/topic", with letters, digits, ".", "_" and "-"`, uri)
	}
	return topic, c.allow(topic, write)
}

func (c *Cluster) allow(topic string, write bool) error {
	if allow := c.config.Allow; allow == nil && strings.HasPrefix(topic, "__") || allow != nil && !allow(topic, write) {
		return fmt.Errorf("the host does not allow this use of the topic %q", topic)
	}
	return nil
}

// isName reports whether Kafka takes s as the name of a topic.
func isName(s string) bool {
	const legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return s != "" && s != "." && s != ".." && len(s) <= 249 && strings.Trim(s, legal) == ""
}

// failure words a client's error, and leaves out the brokers' addresses and their own messages.
func failure(doing, topic string, err error) error {
	code, answered := errors.AsType[*kerr.Error](err)
	if !answered {
		return fmt.Errorf("%s the topic %q: %w", doing, topic, redact.Error(err))
	}
	err = fmt.Errorf("%s the topic %q: %w", doing, topic, redact.As(code.Error(), err))
	switch code {
	case kerr.SaslAuthenticationFailed, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed,
		kerr.TransactionalIDAuthorizationFailed, kerr.InvalidTransactionTimeout:
		return execute.Permanent(err)
	}
	return err
}

// refuse returns an error that another attempt cannot mend.
func refuse(format string, args ...any) error { return execute.Permanent(fmt.Errorf(format, args...)) }
