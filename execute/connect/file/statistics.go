package file

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Statistics implements [connect.Estimator].
func (c *Connector) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	if delta.Chosen(req.Options) {
		return c.tables().Statistics(ctx, req)
	}
	in, err := c.input(req)
	if err != nil {
		return rewrite.Statistics{}, err
	}
	defer in.Close()
	if err := in.start(ctx); err != nil { // It checks the label of every file, and not only of the samples.
		return rewrite.Statistics{}, err
	}
	return in.statistics(ctx)
}

func (in *input) statistics(ctx context.Context) (rewrite.Statistics, error) {
	return in.Statistics(ctx, in.items(in.given(in.listing.Files)))
}
