package object

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
)

// eachHeader calls do with that of each object that a URI matches, in order.
func (o objects) eachHeader(ctx context.Context, uri string, do func(Info, header) error) error {
	l, err := o.list(ctx, uri)
	if err != nil {
		return err
	}
	err = datafile.Each(ctx, l.files, func(ctx context.Context, e datafile.Entry) error {
		_, err := l.header(ctx, e) // It is kept.
		return err
	})
	for i := 0; err == nil && i < len(l.files); i++ {
		var h header
		if h, err = l.header(ctx, l.files[i]); err == nil {
			err = do(infoOf(l.files[i]), h)
		}
	}
	return err
}

// Version gives "" for objects that are missing or cannot be read, and leaves it to the job to say why.
func (o objects) Version(ctx context.Context, req connect.ReadRequest) (version string, _ error) {
	sum, found := sha256.New(), false
	err := o.eachHeader(ctx, req.URI, func(info Info, h header) error {
		found = true
		_, err := fmt.Fprintf(sum, "%q %q %s %q %q\n", info.Name, info.Version, h.ID, h.Label.Markings, h.Label.Organizations)
		return err
	})
	if err == nil && found {
		version = hex.EncodeToString(sum.Sum(nil))
	}
	return version, context.Cause(ctx)
}

func (o objects) history(ctx context.Context, uri string) (all connect.History, found bool, _ error) {
	err := o.eachHeader(ctx, uri, func(info Info, h header) error {
		recorded, err := o.client.history(ctx, info.Name, h)
		all, found = all.Append(recorded), true
		return err
	})
	return all, found, err
}
