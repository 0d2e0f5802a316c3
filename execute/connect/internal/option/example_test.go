package option_test

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
)

func Example() {
	in := option.NewParser(map[string]string{"header": "false", "strikt": "true"})
	fmt.Println(in.Bool("header", true), in.Bool("strict", false))
	fmt.Println(in.Rest())
	fmt.Println(in.Err("reading CSV"))
	// Output:
	// false false
	// map[strikt:true] <nil>
	// "strikt" is not an option for reading CSV: did you mean "strict"?
}
