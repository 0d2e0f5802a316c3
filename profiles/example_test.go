package profiles_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/profiles"
)

func Example() {
	jobs := []grouping.Job{{Name: "finance"}, {Name: "audit"}}
	choices, err := profiles.Assign(jobs, profiles.Settings{
		Groups: map[string]string{"finance": "wide"},
		Define: map[string]profiles.Profile{"wide": {Parallelism: 6}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for j, c := range choices {
		fmt.Printf("%s: %s, %d shards, %s (%s)\n", jobs[j].Name, c.Profile.Name, c.Profile.Parallelism, c.Profile.Memory, c.Reason)
	}
	// Output:
	// finance: wide, 6 shards, 12GiB (chosen for this job)
	// audit: small, 2 shards, 4GiB (the pipeline's default)
}
