package object

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
)

// tree shows the names in a store as folders, for one listing. It lists all under a prefix at once, and answers from that.
type tree struct {
	ctx    context.Context
	client *client
	uri    string

	listed  []string                   // prefixes
	folders map[string]map[string]bool // the names in each
	objects map[string]Info
}

func newTree(ctx context.Context, c *client, uri string) *tree {
	return &tree{ctx: ctx, client: c, uri: uri, folders: map[string]map[string]bool{}, objects: map[string]Info{}}
}

// within returns how the names in a folder begin.
func within(folder string) string {
	if folder == "." {
		return ""
	}
	return folder + "/"
}

func (t *tree) covers(prefix string) bool {
	return slices.ContainsFunc(t.listed, func(listed string) bool { return strings.HasPrefix(prefix, listed) })
}

func (t *tree) load(prefix string) error {
	if t.covers(prefix) {
		return nil
	}
	for info, err := range t.client.list(t.ctx, Query{Prefix: prefix}) {
		if err != nil {
			return err
		}
		if !fs.ValidPath(info.Name) { // A server may take it for another object, even one outside the store.
			return fmt.Errorf(`%q takes in an object whose name is not a plain path, as with "//" or "..": rename that`, t.uri)
		}
		t.objects[info.Name] = info
		for name := info.Name; name != "." && !t.folders[path.Dir(name)][path.Base(name)]; name = path.Dir(name) {
			if t.folders[path.Dir(name)] == nil {
				t.folders[path.Dir(name)] = map[string]bool{}
			}
			t.folders[path.Dir(name)][path.Base(name)] = true
		}
	}
	t.listed = append(t.listed, prefix)
	return nil
}

// known returns what has been listed under a name. That can be both an object and a folder, and then an empty object only marks the folder.
func (t *tree) known(name string) (found []datafile.Entry) {
	isFolder := t.folders[name] != nil
	if info, ok := t.objects[name]; ok && (info.Size > 0 || !isFolder) {
		found = append(found, datafile.Entry{Name: name, Real: name, Info: fileInfo{info: info}})
	}
	if isFolder {
		found = append(found, folderEntry(name))
	}
	return found
}

func folderEntry(name string) datafile.Entry {
	return datafile.Entry{Name: name, Real: name, Info: fileInfo{info: Info{Name: name}, mode: fs.ModeDir}}
}

func (t *tree) Match(folder datafile.Entry, pattern string) (found []datafile.Entry, _ error) {
	literal := pattern[:strings.IndexAny(pattern+"*", `*?[\`)]
	if err := t.load(within(folder.Name) + literal); err != nil {
		return nil, err
	}
	for name := range t.folders[folder.Name] {
		if datafile.Matches(pattern, name) {
			found = append(found, t.known(path.Join(folder.Name, name))...)
		}
	}
	return found, nil
}

func (t *tree) Find(folder datafile.Entry, name string) ([]datafile.Entry, error) {
	name = path.Join(folder.Name, name)
	switch {
	case name == "." || strings.HasPrefix(t.uri, name+"/"): // What is sought in it will show whether it is there.
		return []datafile.Entry{folderEntry(name)}, nil
	case t.covers(name):
		return t.known(name), nil
	}
	info, err := t.client.stat(t.ctx, name)
	switch {
	case err == nil:
		t.objects[name] = info
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	if info.Size == 0 {
		err = t.load(name + "/")
	}
	return t.known(name), err
}

func (t *tree) Has(name string) (bool, error) { return t.has(t.ctx, name) }

func (t *tree) has(ctx context.Context, name string) (bool, error) {
	if t.covers(name) {
		return t.folders[path.Dir(name)][path.Base(name)], nil
	}
	return t.client.has(ctx, name)
}

func (t *tree) Names(folder string) ([]string, error) {
	err := t.load(within(folder))
	return slices.Collect(maps.Keys(t.folders[folder])), err
}

// fileInfo describes an object, or a folder of them.
type fileInfo struct {
	info Info
	mode fs.FileMode
}

func (f fileInfo) Name() string       { return path.Base(f.info.Name) }
func (f fileInfo) Size() int64        { return f.info.Size }
func (f fileInfo) Mode() fs.FileMode  { return f.mode }
func (f fileInfo) ModTime() time.Time { return f.info.Modified }
func (f fileInfo) IsDir() bool        { return f.mode.IsDir() }
func (fileInfo) Sys() any             { return nil }
