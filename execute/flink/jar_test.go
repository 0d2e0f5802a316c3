package flink_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/flink"
)

// jarWith writes one that holds an empty file.
func jarWith(t *testing.T, name string) string {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	_, err := archive.Create(name)
	must(t, err)
	must(t, archive.Close())
	file := filepath.Join(t.TempDir(), "renamed.jar")
	must(t, os.WriteFile(file, jar.Bytes(), 0o600))
	return file
}

func TestNewerJobsNeedTheNewerJar(t *testing.T) {
	const first, second = "pipeplan-entry-1.jar", "pipeplan-entry-2.jar"
	const older, newer = "amount > 0", "sign(amount) > 0"
	const oldFile, newFile = "META-INF/MANIFEST.MF", "META-INF/pipeplan-entry-2"
	for _, c := range []struct{ where, held, file, runs, says string }{
		{where: older, held: first, file: newFile, runs: first},
		{where: older, held: first + " " + second, runs: second},
		{where: newer, held: first + " " + second, runs: second},
		{where: newer, held: first, file: newFile, runs: "uploaded-" + second},
		{where: older, file: oldFile, runs: "uploaded-" + first},
		{where: newer, held: first, says: `"function sign", which needs ` + second},
		{where: newer, held: first, file: oldFile, says: "make it again"},
	} {
		onStandIn(t, fmt.Sprint(c), func(t *testing.T, s *standIn) {
			must(t, os.WriteFile(filepath.Join(s.config.Root, "orders.csv"), []byte("amount\n1\n"), 0o600))
			if c.file != "" {
				s.config.Jar = jarWith(t, c.file)
			}
			ran := ""
			s.intercept = func(call string, w http.ResponseWriter, r *http.Request) bool {
				switch call {
				case "GET jars":
					var files []map[string]string
					for name := range strings.FieldsSeq(c.held) {
						files = append(files, map[string]string{"id": name, "name": name})
					}
					must(t, json.NewEncoder(w).Encode(map[string]any{"files": files}))
					return true
				case "POST upload":
					_, header, err := r.FormFile("jarfile")
					must(t, err)
					fmt.Fprintf(w, `{"filename": "/uploads/uploaded-%s"}`, header.Filename)
					return true
				case "POST run":
					ran = path.Base(path.Dir(r.URL.Path))
				}
				return false
			}
			_, err := flink.New(s.config).Run(t.Context(), execute.Request{Job: job(c.where)})
			if ran != c.runs || (err == nil) != (c.says == "") || !strings.Contains(fmt.Sprint(err), c.says) {
				t.Errorf("it ran %q, with the error %v", ran, err)
			}
		})
	}
}

// The host knows the jar that entry/build makes for this release's.
func TestBuiltJarHasItsMark(t *testing.T) {
	dist := needed(t, "PIPEPLAN_FLINK_DIST", "source .ci/engines and call flink_unpack")
	jar, err := zip.OpenReader(filepath.Join(dist, "pipeplan-entry-2.jar"))
	must(t, err)
	defer jar.Close()
	mark, err := jar.Open("META-INF/pipeplan-entry-2")
	must(t, err)
	must(t, mark.Close())
}
