package file

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/graph"
)

// InferSchema proposes a schema under which a file can be read with some input
// options. The path is the operating system's, and is not confined to a root.
//
// It refuses an output that is stored with a label, since a schema is drawn from
// the data. It looks for a file's other hard links only under the file's own folder.
func InferSchema(path string, options map[string]string) (graph.Schema, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(target); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a plain file: name one of the files to be read", path)
	}
	if target, err = filepath.Abs(target); err != nil {
		return nil, err
	}
	if dataset.Reserved(filepath.Base(filepath.Dir(target))) {
		return nil, fmt.Errorf("%q is one of pipeplan's own files", path)
	}
	_, options, err = cutFollow(options)
	if err != nil {
		return nil, err
	}
	k, err := kindOf(filepath.Base(path), options)
	if err != nil {
		return nil, err
	}
	if err := k.format.CheckRead(k.options); err != nil {
		return nil, err
	}
	dir, err := New(filepath.Dir(target)).open()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	f, err := dataset.NewGuard(dir).Open(filepath.Base(target))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if !f.Label.IsZero() {
		return nil, fmt.Errorf("%q is stored with the label %q, so it is not read: take its schema from the pipeline that wrote it", path, f.Label)
	}
	return k.format.Infer(k.file(path, f, errChanged), k.options)
}
