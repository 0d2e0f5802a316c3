package delta_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
)

func TestTheLabelGuardsAllInTheFolder(t *testing.T) {
	l := newLake(t)
	l.Put("in.csv", "id,day,name\n1,2026-01-01,secret")
	l.Run(writing(columns, byDay, "pii"))
	data, commit := l.glob("t/*/*.parquet")[0], l.glob("t/_delta_log/*.json")[0]
	in := func(name string) string { return filepath.Join(l.Config.Root, name) }
	harness.OK(t, errors.Join(os.Symlink(data, in("soft.parquet")), os.Link(in(data), in("hard.parquet"))))
	harness.OK(t, os.Symlink("t", in("alias")))
	refuses := func(uri, columns string, options map[string]string, says string) {
		t.Helper()
		_, err := l.Read(uri, columns, options)
		harness.Refused(t, err, says)
	}
	const labelled = `stored with the label "pii"`
	for _, uri := range []string{data, "soft.parquet", "hard.parquet"} {
		refuses(uri, "name string", nil, labelled)
		rows, err := l.Read(uri, "name string", nil, "pii")
		harness.OK(t, err)
		harness.Equal(t, rows, []string{"secret"})
	}
	refuses("alias/", columns, laketest.Delta(), labelled)
	_, err := file.InferSchema(in("t"), laketest.Delta())
	harness.Refused(t, err, labelled)

	l.write("", "2,2026-01-02,public")
	l.holds("2,2026-01-02,public")
	refuses(data, "name string", nil, "not among its files now")
	refuses("hard.parquet", "name string", nil, "not among its files now")
	refuses(commit, "add.stats string", nil, labelled)
	refuses("t/_delta_log/*.json", "add.stats string", nil, labelled)
}

func TestStagedRowsCannotBeRead(t *testing.T) {
	l := newLake(t)
	out, err := harness.Create(l.Sink, connect.WriteRequest{URI: "t/", Options: laketest.Delta(), Label: harness.Label("pii")})
	harness.OK(t, err)
	_, err = harness.Prepare(out, connect.PrepareRequest{}, []int64{1})
	harness.OK(t, errors.Join(err, out.Close()))
	for _, uri := range []string{"t/", "t/*.parquet", l.glob("t/*.parquet")[0]} {
		_, err := l.Read(uri, "n int64", nil)
		harness.Refused(t, err, "not among its files now")
	}
}

func TestATableDoesNotUnmarkAnotherOutputsFiles(t *testing.T) {
	l := newLake(t)
	l.write("", "1,2026-01-01,a")
	l.Put("in.csv", "id,day,name\n2,2026-01-01,secret")
	l.Run(strings.Replace(writing(columns, "", "pii"), `"uri": "t/", "options": {"format": "delta"}`, `"uri": "t/sub/x.parquet"`, 1))
	l.commit(`{"add": {"path": "sub/x.parquet"}}`)
	_, err := l.Read("t/", columns, laketest.Delta())
	harness.Refused(t, err, `stored with the label "pii"`)
}
