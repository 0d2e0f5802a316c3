package s3

import (
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pipeplan/pipeplan/execute/connect/object"
)

// InSmallParts returns a store that sends and copies objects in the smallest parts that S3 takes.
func InSmallParts(client *awss3.Client, config Config) object.Store {
	return &store{client: client, bucket: config.Bucket, prefix: config.Prefix + "/", limits: limits{part: 5 << 20, copied: 5 << 20}}
}
