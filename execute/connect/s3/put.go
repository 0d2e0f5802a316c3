package s3

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/connect/object"
)

// limits say when an object is sent in parts.
type limits struct {
	// part is the most bytes in one request, unless that would make too many parts. copied is the same for a copy within the store.
	part, copied int64
}

// S3 itself takes at most 5 GiB in a request, and 10,000 parts.
func defaultLimits() limits { return limits{part: 32 << 20, copied: 1 << 30} }

const mostParts = 10_000

func metadataOf(text string) map[string]string {
	if text == "" {
		return nil
	}
	return map[string]string{metadataKey: text}
}

// Put sends an object that must be new in one request, since not every server checks that of one in parts.
func (s *store) Put(ctx context.Context, name string, body *io.SectionReader, opts object.PutOptions) error {
	if body.Size() > s.limits.part && !opts.IfAbsent {
		return s.inParts(ctx, name, body.Size(), s.limits.part, opts.Metadata, func(ctx context.Context, p part) (*string, error) {
			out, err := s.client.UploadPart(ctx, &awss3.UploadPartInput{
				Bucket: &s.bucket, Key: s.key(name), UploadId: p.upload, PartNumber: &p.number,
				Body: io.NewSectionReader(body, p.offset, p.length), ContentLength: &p.length,
			}, withoutChecksum)
			if err != nil {
				return nil, err
			}
			return out.ETag, nil
		})
	}
	in := &awss3.PutObjectInput{
		Bucket: &s.bucket, Key: s.key(name), Body: body, ContentLength: new(body.Size()), Metadata: metadataOf(opts.Metadata),
	}
	if opts.IfAbsent {
		in.IfNoneMatch = new("*")
	}
	_, err := s.client.PutObject(ctx, in)
	return explain(err)
}

// withoutChecksum is for parts. S3 refuses a checksum of one, unless the upload was begun with that kind, which other servers refuse.
func withoutChecksum(o *awss3.Options) {
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
}

func (s *store) Copy(ctx context.Context, from, to string) error {
	info, err := s.Stat(ctx, from)
	if err != nil {
		return err
	}
	segments := strings.Split(s.bucket+"/"+*s.key(from), "/")
	for i, segment := range segments {
		segments[i] = strings.ReplaceAll(url.QueryEscape(segment), "+", "%20") // Servers differ on what a bare + is.
	}
	source := new(strings.Join(segments, "/"))
	if info.Size <= s.limits.copied {
		_, err := s.client.CopyObject(ctx, &awss3.CopyObjectInput{
			Bucket: &s.bucket, Key: s.key(to), CopySource: source,
			Metadata: metadataOf(info.Metadata), MetadataDirective: types.MetadataDirectiveReplace,
		})
		return explain(err)
	}
	return s.inParts(ctx, to, info.Size, s.limits.copied, info.Metadata, func(ctx context.Context, p part) (*string, error) {
		out, err := s.client.UploadPartCopy(ctx, &awss3.UploadPartCopyInput{
			Bucket: &s.bucket, Key: s.key(to), UploadId: p.upload, PartNumber: &p.number,
			CopySource: source, CopySourceRange: byteRange(p.offset, p.length),
		})
		if err != nil || out.CopyPartResult == nil {
			return nil, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		return out.CopyPartResult.ETag, nil
	})
}

type part struct {
	upload         *string
	number         int32
	offset, length int64
}

// inParts makes an object by a multipart upload. Send returns the ETag of a part.
func (s *store) inParts(ctx context.Context, name string, size, partBytes int64, metadata string,
	send func(context.Context, part) (*string, error),
) error {
	const atOnce = 4
	begun, err := s.client.CreateMultipartUpload(ctx, &awss3.CreateMultipartUploadInput{
		Bucket: &s.bucket, Key: s.key(name), Metadata: metadataOf(metadata),
	})
	if err != nil {
		return explain(err)
	}
	partBytes = max(partBytes, size/mostParts+1)
	sent := make([]types.CompletedPart, (size+partBytes-1)/partBytes)
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range sent {
		p := part{upload: begun.UploadId, number: int32(i + 1), offset: int64(i) * partBytes}
		p.length = min(partBytes, size-p.offset)
		group.Go(func() (err error) {
			sent[i].PartNumber = &p.number
			sent[i].ETag, err = send(sending, p)
			return err
		})
	}
	if err = group.Wait(); err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{
			Bucket: &s.bucket, Key: s.key(name), UploadId: begun.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: sent},
		})
	}
	if err != nil {
		s.abandon(ctx, name, begun.UploadId)
	}
	return explain(err)
}

// abandon frees the parts of an upload, if it soon can. Otherwise the bucket's own rules must.
func (s *store) abandon(ctx context.Context, name string, upload *string) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer stop()
	_, _ = s.client.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: s.key(name), UploadId: upload})
}
