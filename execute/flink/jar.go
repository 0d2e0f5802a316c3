package flink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"os"
	"path"
)

// entryJar is what entry/build makes. Its number changes when the SQL needs a newer one.
const entryJar = "pipeplan-entry-1.jar"

// errNoJar is not permanent, since whatever restarts a JobManager may upload the jar a little later.
var errNoJar = errors.New("the Flink cluster lacks " + entryJar + ", and a JobManager loses uploaded jars when it restarts " +
	"unless web.upload.dir names a lasting folder: make the jar with execute/flink/entry/build, " +
	"and either name it in Config.Jar, or set web.upload.dir and upload it")

// findJar returns the cluster's ID for the entry jar. If there is none, it uploads a file, unless that is "".
func (c restClient) findJar(ctx context.Context, file string) (id string, err error) {
	var uploads struct{ Files []struct{ ID, Name string } }
	if err := c.call(ctx, http.MethodGet, "/jars", nil, &uploads); err != nil {
		return "", err
	}
	for _, jar := range uploads.Files { // The newest is first.
		if jar.Name == entryJar {
			return jar.ID, nil
		}
	}
	if file == "" {
		return "", errNoJar
	}
	id, err = c.uploadJar(ctx, file)
	if err != nil {
		return "", fmt.Errorf("uploading Config.Jar, since the Flink cluster lacks %s: %w", entryJar, err)
	}
	return id, nil
}

func (c restClient) uploadJar(ctx context.Context, file string) (id string, err error) {
	jar, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("jarfile", entryJar)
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
