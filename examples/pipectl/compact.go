package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect/file"
)

func compactCommand(c *call) func(context.Context, []string) error {
	var opts file.CompactOptions
	root := c.String("root", ".", "the `folder` that the output's URI lies under")
	c.Int64Var(&opts.PartBytes, "part-bytes", 128<<20, "about the most `bytes` in a merged part")
	c.DurationVar(&opts.Keep, "keep", 7*24*time.Hour, "how long merged parts stay for readers that had taken some of them")
	return func(ctx context.Context, operands []string) error {
		if opts.PartBytes < 1 || opts.Keep < 0 {
			return wrongCall("-part-bytes must be above 0, and -keep cannot be negative")
		}
		if opts.Keep == 0 {
			opts.Keep = -time.Second // Zero would be the default.
		}
		done, err := file.New(*root).Compact(ctx, operands[0], opts)
		if err != nil {
			return err
		}
		return c.print(fmt.Sprintf("Parts: %d before, and %d now.\n", done.Before, done.After))
	}
}
