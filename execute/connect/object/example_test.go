package object_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/object"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

// mapStore is a whole store. One for a cloud makes a call of its client in each method.
type mapStore struct {
	mu      sync.Mutex
	objects map[string]stored
	puts    int
}

type stored struct {
	object.Info
	data []byte
}

func (s *mapStore) List(_ context.Context, q object.Query) (page []object.Info, next string, _ error) {
	const pageSize = 3
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.objects)) {
		if len(page) == pageSize {
			return page, page[pageSize-1].Name, nil
		}
		if strings.HasPrefix(name, q.Prefix) && name > max(q.After, q.Page) {
			page = append(page, s.objects[name].Info)
		}
	}
	return page, "", nil
}

func (s *mapStore) find(name string) (stored, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, found := s.objects[name]
	if !found {
		return o, fs.ErrNotExist
	}
	return o, nil
}

func (s *mapStore) Stat(_ context.Context, name string) (object.Info, error) {
	o, err := s.find(name)
	return o.Info, err
}

func (s *mapStore) Get(_ context.Context, name string, offset, length int64) (io.ReadCloser, string, error) {
	o, err := s.find(name)
	if length < 0 {
		length = o.Size
	}
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(o.data), offset, length)), o.Version, err
}

func (s *mapStore) Put(_ context.Context, name string, body *io.SectionReader, opts object.PutOptions) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.objects[name]; taken && opts.IfAbsent {
		return fs.ErrExist
	}
	s.puts++
	info := object.Info{Name: name, Size: body.Size(), Modified: time.Now(), Version: strconv.Itoa(s.puts), Metadata: opts.Metadata}
	s.objects[name] = stored{Info: info, data: data}
	return nil
}

func (s *mapStore) Copy(ctx context.Context, from, to string) error {
	o, err := s.find(from)
	if err != nil {
		return err
	}
	return s.Put(ctx, to, io.NewSectionReader(bytes.NewReader(o.data), 0, o.Size), object.PutOptions{Metadata: o.Metadata})
}

func (s *mapStore) Delete(_ context.Context, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, name)
	return nil
}

func ExampleStore() {
	ctx, store := context.Background(), &mapStore{objects: map[string]stored{}}
	const orders = "shop,amount\nnorth,3\nsouth,4\nnorth,5\n"
	if err := store.Put(ctx, "orders/1.csv", io.NewSectionReader(strings.NewReader(orders), 0, int64(len(orders))), object.PutOptions{}); err != nil {
		log.Fatal(err)
	}
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "nodes": [
		{"id": "orders", "op": "input", "uri": "gs://lake/orders/",
		 "schema": [{"name": "shop", "type": "string"}, {"name": "amount", "type": "int64"}]},
		{"id": "sum", "op": "aggregate", "from": ["orders"], "columns": ["sum(amount) AS total"]},
		{"id": "total", "op": "output", "from": ["sum"], "uri": "gs://lake/total.csv"}]}`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	lake := object.New(store)
	runner := local.New(local.Config{
		Sources: map[string]connect.Source{"gs://lake": lake},
		Sinks:   map[string]connect.Sink{"gs://lake": lake},
	})
	if _, err := execute.Build(ctx, p, runner, execute.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(store.objects["total.csv"].data))
	// Output:
	// total
	// 12
}
