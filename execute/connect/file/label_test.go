package file_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

func TestLabelHoldsByEveryPath(t *testing.T) {
	for _, uri := range []string{"out/x.csv", "out/"} {
		r := newRoot(t)
		label := markings.Label{Markings: []string{"pii"}, Organizations: [][]string{{"acme", "globex"}}}
		r.write(writing{URI: uri, Options: options{"format": "csv"}, Label: label}, rows{1})
		data := r.glob("out/*.csv")[0]
		r.put("links/a.csv", 0)
		r.symlink("out", "alias")
		r.symlink("../"+data, "links/soft.csv")
		harness.OK(t, os.Link(r.path(data), r.path("hard.csv")))
		r.symlink("hard.csv", "both.csv")
		for _, path := range []string{data, "out", "o*/*.csv", "alias/", "links/soft.csv", "links/", "hard.csv", "both.csv"} {
			for _, stream := range []bool{false, true} {
				r.refuses(reading{URI: path, Stream: stream}, `label "pii, one of (acme, globex)"`, `assumed "unmarked"`)
			}
			r.refuses(reading{URI: path, Label: harness.Label("pii")}, "stored with the label")
			got, err := harness.Read(r, reading{URI: path, Label: markings.Label{Markings: []string{"hr", "pii"}, Organizations: [][]string{{"acme"}}}})
			harness.OK(t, err)
			harness.Equal(t, got[len(got)-1], rows{1})
		}
		for _, path := range []string{data, "links/soft.csv", "hard.csv"} {
			_, err := file.InferSchema(r.path(path), nil)
			harness.Refused(t, err, "stored with the label")
		}
		harness.OK(t, os.Link(r.path("links/a.csv"), r.path("plain.csv")))
		r.holds("plain.csv", rows{0})
	}
}

func TestLabelsAccumulateUntilReplaced(t *testing.T) {
	r := newRoot(t)
	r.write(writing{URI: "x.csv/", Label: harness.Label("pii")}, rows{1})
	r.write(writing{URI: "x.csv/", Append: true, Label: harness.Label("hr")}, rows{2})
	r.write(writing{URI: "x.csv/", Append: true}, rows{3})
	r.refuses(reading{URI: "x.csv/", Label: harness.Label("hr")}, `label "hr, pii"`)
	for _, uri := range []string{r.glob("x.csv/part*")[0], "x.csv/new.csv"} {
		harness.Refused(t, harness.Write(r, writing{URI: uri}, rows{4}), `inside the output "x.csv/"`)
	}
	r.write(writing{URI: "x.csv/"}, rows{5})
	r.holds("x.csv/", rows{5})

	// A file keeps its label when its folder becomes an output.
	r.write(writing{URI: "y.csv/a.csv", Label: harness.Label("pii")}, rows{1})
	r.write(writing{URI: "y.csv/", Append: true}, rows{2})
	r.refuses(reading{URI: "y.csv/"}, `label "pii"`)
}

func TestUnreadableLabelIsARefusal(t *testing.T) {
	newer, _ := disk.Format{Kind: "state", Version: 999}.Encode(options{})
	blank, _ := disk.Format{Kind: "state", Version: 1}.Encode(options{})
	for uri, side := range map[string]string{"x.csv": ".pipeplan.x.csv.state", "x.csv/": "x.csv/.pipeplan.state"} {
		r := newRoot(t)
		r.write(writing{URI: uri, Label: harness.Label("pii")}, rows{1})
		stored, err := os.ReadFile(r.path(side))
		harness.OK(t, err)
		for text, says := range map[string]string{
			"": "is damaged", string(blank): "is damaged", string(newer): "newer version",
			string(bytes.Replace(stored, []byte(`"pii"`), nil, 1)): "is damaged",
		} {
			harness.OK(t, os.WriteFile(r.path(side), []byte(text), 0o666))
			r.refuses(reading{URI: uri, Label: harness.Label("pii")}, says, side)
			harness.Refused(t, harness.Write(r, writing{URI: uri, Append: uri == "x.csv/"}, rows{2}), says)
		}
	}
}

func TestStreamStopsAtAStricterLabel(t *testing.T) {
	r := newRoot(t)
	req := writing{URI: "x.csv/", Append: true, Stream: true}
	r.write(req, rows{1})
	in := r.open(reading{URI: "x.csv/", Stream: true, Options: options{"follow": "true"}})
	var at []byte
	harness.Gives(t, in, "writer-0", &at, false, 1)
	req.Label = harness.Label("pii")
	token, err := harness.Prepare(r.create(req), connect.PrepareRequest{}, rows{2})
	harness.OK(t, err)
	staged, err := os.ReadFile(r.path(r.glob("x.csv/.pipeplan.staged-*/.pipeplan.label")[0]))
	harness.OK(t, err)
	harness.Equal(t, bytes.Contains(staged, []byte("pii")), true)
	harness.OK(t, r.Commit(t.Context(), token))
	got, _, err := harness.Resume(in, "writer-0", &at)
	harness.Refused(t, err, `label "pii"`)
	harness.Equal(t, got, nil)
}
