package file_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pipeplan/pipeplan/execute/connect/file"
)

func ExampleInferSchema() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	name := filepath.Join(dir, "orders.csv")
	if err := os.WriteFile(name, []byte("customer;items;day\nada;3;2026-01-31\n"), 0o666); err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.InferSchema(name, nil))
	// Output: customer string, items int64, day date <nil>
}
