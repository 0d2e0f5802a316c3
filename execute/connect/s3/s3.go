// Package s3 reads and writes Amazon S3, and the stores that speak its protocol, as an [object.Store].
//
// Register what [New] returns with the runner under a name such as "s3://lake". A URI then names
// objects under one prefix of one bucket, and never the bucket itself, an endpoint or a key.
//
// docs/object-stores.md is the manual.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pipeplan/pipeplan/execute/connect/object"
)

// Config says what pipelines may reach.
type Config struct {
	Bucket string
	// Prefix is the folder in it that nothing leads out of, such as "teams/sales". Empty means all of the bucket.
	Prefix string
}

// New checks the configuration, and does not connect. The client has the host's endpoint, credentials and retries.
func New(client *awss3.Client, config Config) (*object.Connector, error) {
	prefix := strings.TrimSuffix(config.Prefix, "/")
	switch {
	case client == nil || config.Bucket == "":
		return nil, errors.New("s3: a client and a bucket are needed")
	case prefix != "" && (!fs.ValidPath(prefix) || prefix == "."):
		return nil, errors.New(`s3: the prefix must be a plain path, with no "/" at its start and no "//", "." or ".." in it`)
	case prefix != "":
		prefix += "/"
	}
	return object.New(&store{client: client, bucket: config.Bucket, prefix: prefix, limits: defaultLimits()}), nil
}

type store struct {
	client *awss3.Client
	bucket string
	prefix string // "", or ends in a slash
	limits limits
}

// metadataKey is that of the header x-amz-meta-pipeplan.
const metadataKey = "pipeplan"

func (s *store) key(name string) *string { return new(s.prefix + name) }

// versionOf leaves out an ETag's quotes, which some servers do in a listing alone.
func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *store) List(ctx context.Context, q object.Query) (page []object.Info, next string, err error) {
	in := &awss3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: s.key(q.Prefix), ContinuationToken: optional(q.Page)}
	if q.After != "" && q.Page == "" {
		in.StartAfter = s.key(q.After)
	}
	out, err := s.client.ListObjectsV2(ctx, in)
	if err != nil {
		return nil, "", explain(err)
	}
	for _, o := range out.Contents {
		if name, inside := strings.CutPrefix(aws.ToString(o.Key), s.prefix); inside {
			info := object.Info{Name: name, Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified), Version: versionOf(o.ETag)}
			page = append(page, info)
		}
	}
	if !aws.ToBool(out.IsTruncated) {
		return page, "", nil
	}
	if next = aws.ToString(out.NextContinuationToken); next == "" || next == q.Page {
		return nil, "", errors.New("the server cut a listing short, and did not say how to go on")
	}
	return page, next, nil
}

func (s *store) Stat(ctx context.Context, name string) (object.Info, error) {
	out, err := s.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &s.bucket, Key: s.key(name)})
	if err != nil {
		return object.Info{}, explain(err)
	}
	return object.Info{
		Name: name, Size: aws.ToInt64(out.ContentLength), Modified: aws.ToTime(out.LastModified),
		Version: versionOf(out.ETag), Metadata: out.Metadata[metadataKey],
	}, nil
}

func byteRange(offset, length int64) *string {
	return new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
}

func (s *store) Get(ctx context.Context, name string, offset, length int64) (io.ReadCloser, string, error) {
	in := &awss3.GetObjectInput{Bucket: &s.bucket, Key: s.key(name)}
	if length >= 0 {
		in.Range = byteRange(offset, length)
	}
	out, err := s.client.GetObject(ctx, in, quiet)
	if err != nil {
		return nil, "", explain(err)
	}
	if offset > 0 && !strings.HasPrefix(aws.ToString(out.ContentRange), fmt.Sprintf("bytes %d-", offset)) {
		out.Body.Close()
		return nil, "", errors.New("the server did not give the range of bytes that was asked for")
	}
	return out.Body, versionOf(out.ETag), nil
}

// quiet keeps the client from logging, for each range, that a range has no checksum.
func quiet(o *awss3.Options) { o.DisableLogOutputChecksumValidationSkipped = true }

func (s *store) Delete(ctx context.Context, name string) error {
	_, err := s.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)})
	return explain(err)
}
