package flink

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"os"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// The names under which a cluster holds the jar. A name's number changes when the SQL needs a newer jar.
// Either opens the state that was saved under the other, since none of their classes is in it.
const (
	// entryJar is what entry/build makes.
	entryJar = "pipeplan-entry-2.jar"
	// firstJar is the first release's. It runs the jobs that use nothing newer.
	firstJar = "pipeplan-entry-1.jar"
	// entryMark is a file that only entryJar has in it.
	entryMark = "META-INF/pipeplan-entry-2"
)

// errNoJar is not permanent, since whatever restarts a JobManager may upload the jar a little later.
var errNoJar = errors.New("the Flink cluster lacks " + entryJar + ", and a JobManager loses uploaded jars when it restarts " +
	"unless web.upload.dir names a lasting folder: make the jar with execute/flink/entry/build, " +
	"and either name it in Config.Jar, or set web.upload.dir and upload it")

// jarChoice is what decides which jar runs a job.
type jarChoice struct {
	file  string // Config.Jar
	newer string // something that the job uses and firstJar may lack, or empty
}

func jarFor(job plan.Job, file string) jarChoice {
	choice := jarChoice{file: file}
	if i := slices.IndexFunc(job.Features, logic.Tabled); i >= 0 {
		choice.newer = job.Features[i]
	}
	return choice
}

// findJar returns the cluster's ID for a jar that can run the job. If there is none, it uploads the file, unless that is "".
func (c restClient) findJar(ctx context.Context, choice jarChoice) (id string, err error) {
	var uploads struct{ Files []struct{ ID, Name string } }
	if err := c.call(ctx, http.MethodGet, "/jars", nil, &uploads); err != nil {
		return "", err
	}
	held := map[string]string{}
	for _, jar := range slices.Backward(uploads.Files) { // The newest is first.
		held[jar.Name] = jar.ID
	}
	switch {
	case held[entryJar] != "":
		return held[entryJar], nil
	case held[firstJar] != "" && choice.newer == "":
		return held[firstJar], nil
	case held[firstJar] != "" && choice.file == "":
		return "", fmt.Errorf("the job uses %q, which needs %s, and the Flink cluster has only %s: "+
			"make the jar with execute/flink/entry/build, and upload it or name it in Config.Jar", choice.newer, entryJar, firstJar)
	case choice.file == "":
		return "", errNoJar
	}
	id, err = c.uploadJar(ctx, choice)
	if err != nil {
		return "", fmt.Errorf("uploading Config.Jar, since the Flink cluster lacks %s: %w", entryJar, err)
	}
	return id, nil
}

// nameOf goes by what is in a jar, so that an old one is never held under the new name.
func nameOf(jar []byte) string {
	archive, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	if err == nil && slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == entryMark }) {
		return entryJar
	}
	return firstJar
}

func (c restClient) uploadJar(ctx context.Context, choice jarChoice) (id string, err error) {
	jar, err := os.ReadFile(choice.file)
	if err != nil {
		return "", err
	}
	name := nameOf(jar)
	if name != entryJar && choice.newer != "" {
		return "", fmt.Errorf("the job uses %q, and the file is not this release's jar: "+
			"make it again with execute/flink/entry/build", choice.newer)
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("jarfile", name)
	if err != nil {
		return "", err
	}
	_, err = part.Write(jar)
	if err := errors.Join(err, form.Close()); err != nil {
		return "", err
	}
	var stored struct{ Filename string }
	err = c.send(ctx, http.MethodPost, "/jars/upload", form.FormDataContentType(), body.Bytes(), &stored)
	return path.Base(stored.Filename), err
}
