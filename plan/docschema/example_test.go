package docschema_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/plan/docschema"
)

func ExampleJSON() {
	var schema struct{ Required []string }
	if err := json.Unmarshal([]byte(docschema.JSON()), &schema); err != nil {
		log.Fatal(err)
	}
	fmt.Println(schema.Required)
	// Output: [version nodes]
}
