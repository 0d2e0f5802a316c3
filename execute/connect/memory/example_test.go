package memory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/execute/connect/memory"
)

func Example() {
	type order struct {
		Customer string  `pipeplan:"customer"`
		Amount   string  `pipeplan:"amount,decimal(9,2)"`
		Coupon   *string `pipeplan:"coupon"`
	}
	var store memory.Store // a pipeline would read "memory://orders"
	if err := memory.Put(&store, "orders", []order{{"ada", "19.9", nil}}); err != nil {
		log.Fatal(err)
	}
	schema, _ := memory.SchemaOf[order]()
	fmt.Println(schema)
	fmt.Println(memory.Get[order](&store, "orders"))
	// Output:
	// customer string, amount decimal(9,2), coupon string
	// [{ada 19.90 <nil>}] <nil>
}

func ExampleStream() {
	type click struct{ Page string }
	ctx := context.Background()
	var store memory.Store
	clicks, err := store.NewStream("clicks", memory.StreamConfig{Partitions: 1, Backlog: 1})
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		defer clicks.Close()
		for _, page := range []string{"home", "cart"} {
			if err := memory.Send(ctx, clicks, 0, click{page}); err != nil {
				log.Fatal(err)
			}
		}
	}()
	for batch, err := range clicks.Follow(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(memory.Rows[click](batch))
	}
	// Output:
	// [{home}] <nil>
	// [{cart}] <nil>
}
