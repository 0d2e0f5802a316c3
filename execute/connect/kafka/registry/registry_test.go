package registry_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/kafka/registry"
)

const numbered = `{"type": "record", "name": "R", "fields": [{"name": "n", "type": "long"}]}`

func TestEachRecordIsReadByItsOwnSchema(t *testing.T) {
	r := newRig(t)
	first := r.writer(record("R", `{"name": "id", "type": "int"}, {"name": "name", "type": "string"}`))
	user := record("U", `{"name": "land", "type": {"type": "enum", "name": "L", "symbols": ["de", "fr"]}}`)
	second := r.writer(record("R", `{"name": "title", "aliases": ["name"], "type": ["null", "string"]}, {"name": "id", "type": "long"},
		{"name": "unread", "type": {"type": "array", "items": "double"}},
		{"name": "user", "type": ["null", `+user+`]}`))
	object := r.register("t-value", sr.Schema{Type: sr.TypeJSON, Schema: `{"type": "object"}`})
	r.produce(
		first(fields{"id": 1, "name": "a"}),
		second(fields{"id": 2, "title": "b", "unread": []any{1.5}, "user": fields{"land": "fr"}}),
		framed(object, `{"id": "three"}`),
		framed(object, `{"user": {"land": "it"}, "id": 4}`),
		second(fields{"id": 5, "title": nil, "unread": []any{}, "user": nil}),
		framed(object, `{"id": 6, "name": "f"}`),
		first(fields{"id": 7, "name": ""}),
	)
	var asked atomic.Int64
	r.Intercept(func(http.ResponseWriter, *http.Request) bool {
		asked.Add(1)
		return false
	})
	for range 2 {
		r.holds("id int64; name string; user.land string", "1|a|NULL", "2|b|fr", "4|NULL|it", "5|NULL|NULL", "6|f|NULL", "7||NULL")
		r.setAside(`offset 2, column "id": not an int64`)
		harness.Equal(t, r.notes, nil)
	}
	harness.Equal(t, asked.Load(), 3)
}

func TestNamesReachThroughUnionsMapsAndRecursion(t *testing.T) {
	r := newRig(t)
	write := r.writer(`["string", ` + record("Link", `{"name": "n", "type": "int"}, {"name": "next", "type": ["null", "Link"]}`) + `, ` +
		record("Tagged", `{"name": "tags", "type": {"type": "map", "values": "string"}}`) + `]`)
	r.produce(
		write(fields{"Link": fields{"n": 1, "next": fields{"n": 2, "next": fields{"n": 3, "next": nil}}}}),
		write(fields{"Tagged": fields{"tags": fields{"app.name": "shop"}}}),
		write("text"),
	)
	r.holds("n int64; next.next.n int64; tags.app.name string; gone bool", "1|3|NULL|NULL", "NULL|NULL|shop|NULL")
	r.setAside("is a string, and not a record")
	harness.Equal(t, r.notes, []string{`no record's schema has the field "gone", so that is NULL throughout`})
}

func TestReferences(t *testing.T) {
	r := newRig(t)
	to := func(subject string, version int) sr.SchemaReference {
		return sr.SchemaReference{Name: subject, Subject: subject, Version: version}
	}
	var orders []int
	for scale := range 2 { // Each has another version of the same names, and reaches Money by two ways.
		const field = `{"name": "amount", "type": {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": %d}}`
		amount := fmt.Sprintf(field, scale)
		money := to("money", r.register("money", sr.Schema{Schema: record("shop.Money", amount)}))
		line := to("line", r.register("line", sr.Schema{
			Schema: record("shop.Line", `{"name": "price", "type": "Money"}`), References: []sr.SchemaReference{money},
		}))
		orders = append(orders, r.register("t-value", sr.Schema{
			Schema:     record("Order", `{"name": "line", "type": "shop.Line"}, {"name": "total", "type": "shop.Money"}`),
			References: []sr.SchemaReference{line, money},
		}))
	}
	r.Intercept(func(w http.ResponseWriter, req *http.Request) bool { // as if they had been deleted softly
		hidden := strings.HasPrefix(req.URL.Path, "/subjects/") && req.URL.Query().Get("deleted") != "true"
		if hidden {
			http.NotFound(w, req)
		}
		return hidden
	})
	r.produce(framed(orders[0], "\x02\x0c\x02\xff"), framed(orders[1], "\x02\x0c\x02\xff"))
	r.holds("line.price.amount decimal(6,1); total.amount decimal(6,1)", "12.0|-1.0", "1.2|-0.1")
}

func TestMisnamedColumnFailsTheJob(t *testing.T) {
	r := newRig(t)
	r.produce(r.writer(record("Change", `{"name": "paidAt", "type": "long"}, {"name": "after", "type": `+numbered+`}`))(
		fields{"paidAt": 1, "after": fields{"n": 2}}))
	for declared, meant := range map[string]string{"n int64": `"after.n"`, "paid_at int64": `"paidAt"`} {
		_, err := r.read(declared)
		harness.Refused(t, err, "offset 0", "has one like it", meant)
		r.setAside()
		got, err := r.read(declared, "sparse", "true")
		harness.OK(t, err)
		harness.Equal(t, got, []string{"NULL"})
	}
	r.holds("n int64; after.n int64", "NULL|2")
}

func TestBadRecords(t *testing.T) {
	r := newRig(t)
	write := r.writer(numbered)
	good, protobuf := write(fields{"n": 300}), r.register("p", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3";`})
	r.produce(nil, []byte(`{"n": 1}`), good[:4], good[:6], append(write(fields{"n": 1}), 0), good,
		framed(77, ""), framed(77, ""), framed(-1, ""), framed(protobuf, ""), r.writer(`"long"`)(5))
	r.holds("n int64; other string", "300|NULL")
	r.setAside("tombstone", "does not start with", "does not start with", "not Avro of its schema", "goes on after",
		`offset 6: the registry has no schema with this ID: "77"`, "offset 7", "no schema", "neither of Avro nor of JSON", "of one value")
	harness.Equal(t, r.bad[3].Row, string(good[:6]))
}

func TestKeysAndSingleValues(t *testing.T) {
	r := newRig(t)
	value := framed(r.register("t-value", sr.Schema{Schema: `"bytes"`}), "raw")
	keys := [][]byte{
		[]byte("1"), r.writer(`"int"`)(2), r.writer(numbered)(fields{"n": 3}), r.writer(`["null", "long"]`)(nil), nil,
		r.writer(`"string"`)("x"), r.writer(record("K", `{"name": "id", "type": "int"}`))(fields{"id": 4}),
		framed(r.register("t-key", sr.Schema{Type: sr.TypeJSON, Schema: `{}`}), "5"), framed(99, ""),
	}
	for _, key := range keys {
		harness.OK(t, r.client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: key, Value: value}).FirstErr())
	}
	got, err := r.read("n int64; v string", "key_column", "n")
	harness.OK(t, err)
	harness.Equal(t, got, []string{"1|raw", "2|raw", "3|raw", "NULL|raw", "NULL|raw"})
	r.setAside("a string is not read as int64", "no such field", "a JSON schema", "no schema with this ID")
}

func TestRegistryThatFailsMakesNoBadRow(t *testing.T) {
	r := newRig(t)
	r.lastID = 4710
	r.produce(r.writer(numbered)(fields{"n": 1}))
	const cut = 0
	for status, permanent := range map[int]bool{cut: false, 200: false, 404: false, 429: false, 500: false, 401: true, 403: true} {
		r.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
			if status == cut {
				panic(http.ErrAbortHandler)
			}
			http.Error(w, "secret of "+req.Host, status)
			return true
		})
		_, err := r.read("n int64")
		harness.Refused(t, err, "offset 0: fetching the record's schema from the registry")
		text := fmt.Sprintf("%+v", err)
		if execute.IsPermanent(err) != permanent || strings.Contains(text, "127.0.0.1") || strings.Contains(text, "4711") {
			t.Errorf("after %d: %v, which is permanent: %t", status, err, execute.IsPermanent(err))
		}
		r.setAside()
		r.ClearInterceptors()
	}
	r.holds("n int64", "1")
}

func TestSchemasThatCannotBeHonoured(t *testing.T) {
	r := newRig(t)
	encrypted := &sr.SchemaRuleSet{DomainRules: []sr.SchemaRule{{Name: "pii", Type: "ENCRYPT", Mode: sr.SchemaRuleModeWriteRead}}}
	for says, schema := range map[string]sr.Schema{
		"readers must apply": {Schema: numbered, SchemaRuleSet: encrypted},
		"not valid Avro":     {Schema: record("R", `{"name": "n", "type": "Undefined"}`)},
	} {
		_, err := r.schemas.Schema(t.Context(), r.register("t-value", schema), harness.Schema())
		if harness.Refused(t, err, says); !execute.IsPermanent(err) {
			t.Errorf("%v is not permanent", err)
		}
	}
}

func TestTheConnectorAloneLinksNeitherLibrary(t *testing.T) {
	t.Parallel()
	linked, err := exec.Command("go", "list", "-deps", "..").Output()
	harness.OK(t, err)
	for name, want := range map[string]bool{"twmb/franz-go/pkg/kgo\n": true, "twmb/avro\n": false, "twmb/franz-go/pkg/sr\n": false} {
		if strings.Contains(string(linked), name) != want {
			t.Errorf("whether package kafka links %q is not %t", name, want)
		}
	}
}

func TestConfig(t *testing.T) {
	for _, urls := range [][]string{nil, {""}, {"ann:secret@127.0.0.1"}, {"http://ann:secret%@127.0.0.1"}} {
		_, err := registry.New(registry.Config{URLs: urls})
		if harness.Refused(t, err, "give URLs"); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%v has the password", err)
		}
	}
}
