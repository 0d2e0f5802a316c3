package registry_test

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/connect/kafka/registry"
	"github.com/pipeplan/pipeplan/graph"
)

type fields = map[string]any

// rig is a registry, and a broker with the topic "t", both on the loopback interface.
type rig struct {
	*srfake.Registry
	t       *testing.T
	schemas *registry.Registry
	cluster *kafka.Cluster
	client  *kgo.Client
	lastID  int

	bad   []connect.RowError // as set aside by the last read
	notes []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Registry: srfake.New(), t: t}
	t.Cleanup(r.Close)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	harness.OK(t, err)
	t.Cleanup(broker.Close)
	r.client, err = kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.ProducerLinger(0))
	harness.OK(t, err)
	t.Cleanup(r.client.Close)
	r.schemas, err = registry.New(registry.Config{URLs: []string{r.URL()}})
	harness.OK(t, err)
	r.cluster, err = kafka.New(kafka.Config{Brokers: broker.ListenAddrs(), Registry: r.schemas})
	harness.OK(t, err)
	return r
}

// register adds a schema as the next version of a subject, which is also its ID.
func (r *rig) register(subject string, schema sr.Schema) (id int) {
	r.lastID++
	r.SeedSchema(subject, r.lastID, r.lastID, schema)
	return r.lastID
}

// writer registers a schema of Avro, and returns what frames its data.
func (r *rig) writer(schema string) func(datum any) []byte {
	id, codec := r.register("t-value", sr.Schema{Schema: schema}), avro.MustParse(schema)
	return func(datum any) []byte {
		data, err := codec.Encode(datum)
		harness.OK(r.t, err)
		return framed(id, string(data))
	}
}

func framed(id int, data string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), data...)
}

func record(name, fields string) string {
	return `{"type": "record", "name": "` + name + `", "fields": [` + fields + `]}`
}

func (r *rig) produce(values ...[]byte) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: "t", Value: value})
	}
	harness.OK(r.t, r.client.ProduceSync(r.t.Context(), records...).FirstErr())
}

// columns parses such as "a int64; b string".
func columns(t testing.TB, text string) (schema graph.Schema) {
	for declared := range strings.SplitSeq(text, "; ") {
		name, kind, _ := strings.Cut(declared, " ")
		c := graph.Column{Name: name}
		harness.OK(t, c.Type.UnmarshalText([]byte(kind)))
		schema = append(schema, c)
	}
	return schema
}

// read returns the topic's rows as text, and sets the bad ones aside. Options are pairs of a name and a value.
func (r *rig) read(declared string, options ...string) (rows []string, err error) {
	r.bad, r.notes = nil, nil
	req := connect.ReadRequest{
		URI: "kafka://main/t", Options: map[string]string{"format": "registry"}, BatchRows: 4,
		Schema: columns(r.t, declared), Columns: columns(r.t, declared),
		Note: func(_, text string) { r.notes = append(r.notes, text) },
		Reject: func(fault *connect.RowError) error {
			r.bad = append(r.bad, *fault)
			return nil
		},
	}
	for i := 0; i < len(options); i += 2 {
		req.Options[options[i]] = options[i+1]
	}
	in, err := r.cluster.Open(r.t.Context(), req)
	harness.OK(r.t, err)
	defer in.Close()
	reader, err := in.Read(r.t.Context(), "0", nil)
	harness.OK(r.t, err)
	defer reader.Close()
	for b := column.NewBatch(req.Columns); ; {
		split, err := reader.Next(r.t.Context())
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		for err == nil {
			b.Reset()
			err = split.Read(r.t.Context(), b)
			for i := range b.Len() {
				rows = append(rows, rowText(b, i))
			}
		}
		if !errors.Is(err, io.EOF) {
			return rows, err
		}
	}
}

func rowText(b *column.Batch, row int) string {
	var cells []string
	for c := range b.Schema() {
		if b.Column(c).IsNull(row) {
			cells = append(cells, "NULL")
		} else {
			cells = append(cells, b.Column(c).Text(row))
		}
	}
	return strings.Join(cells, "|")
}

func (r *rig) holds(declared string, want ...string) {
	r.t.Helper()
	got, err := r.read(declared)
	harness.OK(r.t, err)
	harness.Equal(r.t, got, want)
}

// setAside checks that each bad row of the last read says something.
func (r *rig) setAside(says ...string) {
	r.t.Helper()
	if len(r.bad) != len(says) {
		r.t.Fatalf("got the bad rows %q, want %q", r.bad, says)
	}
	for i := range r.bad {
		harness.Refused(r.t, &r.bad[i], says[i])
	}
}
