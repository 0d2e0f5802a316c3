package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// action is a line of a commit, or a row of a checkpoint. One of its fields is set, unless it is of a kind that we pass over.
type action struct {
	Info     *commitInfo  `json:"commitInfo,omitempty" parquet:"-"`
	Protocol *protocol    `json:"protocol,omitempty" parquet:"protocol,optional"`
	Metadata *metadata    `json:"metaData,omitempty" parquet:"metaData,optional"`
	Txn      *transaction `json:"txn,omitempty" parquet:"txn,optional"`
	Add      *added       `json:"add,omitempty" parquet:"add,optional"`
	Remove   *removed     `json:"remove,omitempty" parquet:"remove,optional"`
}

// commitInfo is for people, and other writers may put any JSON there.
type commitInfo map[string]any

type protocol struct {
	Reader         int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	Writer         int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	ReaderFeatures []string `json:"readerFeatures,omitempty" parquet:"readerFeatures,optional,list"`
	WriterFeatures []string `json:"writerFeatures,omitempty" parquet:"writerFeatures,optional,list"`
}

type metadata struct {
	ID            string            `json:"id" parquet:"id"`
	Name          *string           `json:"name,omitempty" parquet:"name,optional"`
	Description   *string           `json:"description,omitempty" parquet:"description,optional"`
	Format        fileFormat        `json:"format" parquet:"format"`
	Schema        string            `json:"schemaString" parquet:"schemaString"`
	PartitionBy   []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Created       *int64            `json:"createdTime,omitempty" parquet:"createdTime,optional"`
	Configuration map[string]string `json:"configuration" parquet:"configuration"`
}

type fileFormat struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

// transaction says how far a writer has come.
type transaction struct {
	App     string `json:"appId" parquet:"appId"`
	Version int64  `json:"version" parquet:"version"`
	Updated *int64 `json:"lastUpdated,omitempty" parquet:"lastUpdated,optional"`
}

type added struct {
	Path       string             `json:"path" parquet:"path"`
	Partition  map[string]*string `json:"partitionValues" parquet:"partitionValues"`
	Size       int64              `json:"size" parquet:"size"`
	Modified   int64              `json:"modificationTime" parquet:"modificationTime"`
	DataChange bool               `json:"dataChange" parquet:"dataChange"`
	Stats      string             `json:"stats,omitempty" parquet:"stats,optional"`
	Tags       map[string]*string `json:"tags,omitempty" parquet:"tags"`
	// DeletionVector is only ever noticed.
	DeletionVector *struct{} `json:"deletionVector,omitempty" parquet:"-"`
}

type removed struct {
	Path       string             `json:"path" parquet:"path"`
	Deleted    int64              `json:"deletionTimestamp" parquet:"deletionTimestamp,optional"`
	DataChange bool               `json:"dataChange" parquet:"dataChange"`
	Extended   bool               `json:"extendedFileMetadata" parquet:"extendedFileMetadata,optional"`
	Partition  map[string]*string `json:"partitionValues" parquet:"partitionValues"`
	Size       *int64             `json:"size,omitempty" parquet:"size,optional"`
}

// nameOf returns the name of a file whose path in the log is a URI. Writers differ in what they escape.
func nameOf(path string) string {
	if name, err := url.PathUnescape(path); err == nil {
		return name
	}
	return path
}

// pathOf undoes nameOf.
func pathOf(name string) string { return (&url.URL{Path: name}).EscapedPath() }

// decodeLines reads the actions of a commit, or the like. The error quotes none, since statistics are data.
func decodeLines[T any](data []byte) (lines []T, _ error) {
	for d := json.NewDecoder(bytes.NewReader(data)); ; {
		var line T
		if err := d.Decode(&line); errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return nil, fmt.Errorf("its action %d %w", len(lines)+1, disk.ErrDamaged)
		}
		lines = append(lines, line)
	}
}

func encodeLines(actions []action) ([]byte, error) {
	var data bytes.Buffer
	e := json.NewEncoder(&data)
	for _, a := range actions {
		if err := e.Encode(a); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}
