package main

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

func TestSchemaRegistryFlag(t *testing.T) {
	t.Chdir(t.TempDir())
	broker, err := kfake.NewCluster(kfake.SeedTopics(1, "t"))
	check(t, err)
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...))
	check(t, err)
	defer client.Close()
	check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte{0, 0, 0, 0, 1, 2 * 21}}).FirstErr())
	schemas := srfake.New(srfake.WithAuth("Basic " + base64.StdEncoding.EncodeToString([]byte("ann:right-91bc"))))
	defer schemas.Close()
	schemas.SeedSchema("t-value", 1, 1, sr.Schema{Schema: `{"type": "record", "name": "R", "fields": [{"name": "n", "type": "long"}]}`})
	withPassword := func(password string) string { return strings.Replace(schemas.URL(), "://", "://ann:"+password+"@", 1) }

	document := copying("kafka://main/t", "out.csv/")
	write(t, "read.json", strings.Replace(document, `"schema"`, `"options": {"format": "registry"}, "schema"`, 1))
	run := "run read.json -kafka main=" + strings.Join(broker.ListenAddrs(), ",") + " -schema-registry "
	t.Setenv("RIGHT", withPassword("right-91bc"))
	t.Setenv("WRONG", withPassword("wrong-91bc"))
	t.Setenv("MALFORMED", "ann:right-91bc@127.0.0.1")
	statuses := map[string]int{"main=WRONG": 1, "main=MALFORMED": 1, "other=RIGHT": 2, "main=" + withPassword("right-91bc"): 2}
	for flag, status := range statuses {
		if shown := fmt.Sprint(pipectl(t, status, run+flag)); strings.Contains(shown, "91bc") || strings.Contains(shown, "127.0.0.1") {
			t.Errorf("a secret or an address is in %s", shown)
		}
	}
	pipectl(t, 0, run+"main=RIGHT")
	equal(t, []string{"21"}, published(t))
}
