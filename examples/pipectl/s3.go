package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pipeplan/pipeplan/execute/connect/object"
	"github.com/pipeplan/pipeplan/execute/connect/s3"
)

// openBuckets registers those of -s3.
func (f *connections) openBuckets() error {
	for name, address := range f.s3 {
		bucket, err := openBucket(address)
		if err != nil {
			return wrongCall(fmt.Sprintf("-s3 %s: %v", name, err))
		}
		f.sources["s3://"+name], f.sinks["s3://"+name] = bucket, bucket
	}
	return nil
}

// openBucket takes its keys from the environment alone, and so never asks a metadata service. Its errors do not quote the address.
func openBucket(address string) (*object.Connector, error) {
	keys := aws.Credentials{
		AccessKeyID: os.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}
	if !keys.HasKeys() {
		return nil, errors.New("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	options := awss3.Options{
		Region:      cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return keys, nil }),
	}
	u, err := url.Parse(address)
	if err != nil || u.User != nil || u.Host == "" || u.RawQuery != "" || u.Scheme != "s3" && u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("write s3://bucket/prefix, or https://host/bucket/prefix, with no keys in it")
	}
	config := s3.Config{Bucket: u.Host, Prefix: strings.TrimPrefix(u.Path, "/")}
	endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	if u.Scheme != "s3" {
		endpoint = u.Scheme + "://" + u.Host
		config.Bucket, config.Prefix, _ = strings.Cut(config.Prefix, "/")
	}
	if endpoint != "" {
		options.BaseEndpoint, options.UsePathStyle = &endpoint, true
	}
	return s3.New(awss3.New(options), config)
}
