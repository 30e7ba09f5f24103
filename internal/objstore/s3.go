package objstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// maxAttempts bounds how often the client sends a request that is throttled or fails, with growing pauses.
	maxAttempts = 6
	// maxResumptions bounds how often a response that broke off is asked for again.
	maxResumptions = 3
)

// errBroken marks a response that began and did not end.
var errBroken = errors.New("the response broke off")

type s3 struct {
	core        minio.Core
	credentials *credentials.Credentials
	renewable   bool
}

func isBucketScheme(scheme string) bool {
	return scheme == "s3" || scheme == "s3a" || scheme == "s3n" || scheme == "oss"
}

// splitBucket takes the key as it stands, since table formats do not escape it.
func splitBucket(location string) (bucket, key string, ok bool) {
	scheme, rest, _ := strings.Cut(location, "://")
	bucket, key, _ = strings.Cut(rest, "/")
	return bucket, key, isBucketScheme(scheme) && bucket != "" && !strings.ContainsAny(bucket, "@:")
}

func parseEndpoint(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" ||
		endpoint.User != nil || endpoint.RawQuery != "" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "an endpoint must be host[:port], after http:// or https://")
	}
	return endpoint, nil
}

func newS3(location string, options Options) (Store, error) {
	address := cmp.Or(options.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	region := cmp.Or(options.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	switch isOSS := strings.HasPrefix(location, "oss:"); {
	case isOSS && options.Endpoint == "" && options.Region != "":
		address = "oss-" + strings.TrimPrefix(options.Region, "oss-") + ".aliyuncs.com"
	case isOSS && address == "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `an oss:// location needs the option "endpoint" or "region"`)
	case address == "":
		address = "s3.amazonaws.com" // with no region, the client asks where the bucket is
	default:
		region = cmp.Or(region, "us-east-1")
	}
	endpoint, err := parseEndpoint(address)
	if err != nil {
		return nil, err
	}
	keys := chooseCredentials(options)
	config := &minio.Options{Creds: keys, Secure: endpoint.Scheme == "https", Region: region, Transport: meter{cmp.Or(options.stallTimeout, stallTimeout)}, MaxRetries: maxAttempts}
	if options.PathStyle {
		config.BucketLookup = minio.BucketLookupPath
	}
	client, err := minio.New(endpoint.Host, config)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "endpoint %s: %w", endpoint.Host, err)
	}
	return &s3{core: minio.Core{Client: client}, credentials: keys, renewable: options.Credentials != nil}, nil
}

// with runs one request, again if its response breaks off, and once more with new credentials if it is refused.
func (s *s3) with(ctx context.Context, location string, do func(bucket, key string) error) error {
	bucket, key, ok := splitBucket(location)
	if !ok {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s is not in a bucket, as the rest of its table is", location)
	}
	for resumptions, mayRenew := 0, s.renewable; ; {
		err := do(bucket, key)
		switch response := minio.ToErrorResponse(err); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errBroken) && resumptions < maxResumptions:
			resumptions++
		case mayRenew && isRefusal(response):
			mayRenew = false
			s.credentials.Expire()
		default:
			return explain(location, err)
		}
	}
}

func isRefusal(response minio.ErrorResponse) bool {
	return response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusUnauthorized ||
		response.Code == "ExpiredToken" || response.Code == "InvalidToken"
}

const wrongRegion = "Set the option region to that of the bucket."

// remedies has the codes whose status would mislead, or says too little.
var remedies = map[string]string{
	"PermanentRedirect": wrongRegion, "AuthorizationHeaderMalformed": wrongRegion, "IllegalLocationConstraintException": wrongRegion,
	"InvalidObjectState":   "The object is in an archive storage class. Restore it there first.",
	"RequestTimeTooSkewed": "Set this machine's clock.",
}

// explain leaves out the service's message, which may repeat a key or a token.
func explain(location string, err error) error {
	var known *sqlerr.Error
	switch response := minio.ToErrorResponse(err); {
	case errors.As(err, &known):
		return err
	case response.Code == minio.NoSuchBucket:
		return sqlerr.New(sqlerr.IOError, "the bucket of %s does not exist", location)
	case response.StatusCode == http.StatusNotFound:
		return errMissing(location)
	case response.StatusCode == http.StatusPreconditionFailed:
		return errReplaced(location)
	case response.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return sqlerr.New(sqlerr.DataCorrupted, "%s is shorter than expected", location)
	case remedies[response.Code] != "":
		return sqlerr.New(sqlerr.IOError, "%s: the service answered %d %s", location, response.StatusCode, response.Code).WithHint("%s", remedies[response.Code])
	case isRefusal(response):
		return sqlerr.New(sqlerr.InsufficientPrivilege, "access to %s is refused: %s", location, response.Code).
			WithHint("Set the options access_key_id and secret_access_key, or the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
	case response.StatusCode != 0:
		return sqlerr.New(sqlerr.IOError, "%s: the service answered %d %s", location, response.StatusCode, response.Code)
	}
	return sqlerr.New(sqlerr.IOError, "%s: %w", location, err)
}

func (*s3) Remote() bool { return true }

func (s *s3) Get(ctx context.Context, location string) ([]byte, error) {
	const maxPresize = 64 << 20
	var data bytes.Buffer
	err := s.with(ctx, location, func(bucket, key string) error {
		body, info, _, err := s.core.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		data.Reset()
		data.Grow(int(min(info.Size, maxPresize)) + bytes.MinRead)
		if _, err := data.ReadFrom(body); err != nil {
			return fmt.Errorf("%w: %w", errBroken, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

func (s *s3) ReadAt(ctx context.Context, object Object, p []byte, offset int64) error {
	end := offset + int64(len(p))
	if len(p) == 0 {
		return nil
	}
	return s.with(ctx, object.Location, func(bucket, key string) error {
		var options minio.GetObjectOptions
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, end-1))
		if object.Version != "" {
			options.Set("If-Match", `"`+object.Version+`"`)
		}
		body, info, header, err := s.core.GetObject(ctx, bucket, key, options)
		if err != nil {
			return err
		}
		defer body.Close()
		switch {
		case object.Version != "" && info.ETag != object.Version:
			return errReplaced(object.Location)
		case offset > 0 && !strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset)):
			return errors.New("the service did not send the range asked for")
		case info.Size >= 0 && info.Size < int64(len(p)):
			return errShort(object.Location, end)
		}
		n, err := io.ReadFull(body, p)
		if p, offset = p[n:], offset+int64(n); err != nil {
			object.Version = info.ETag // The rest must be of the same object.
			return fmt.Errorf("%w: %w", errBroken, err)
		}
		return nil
	})
}

func objectOf(location string, info minio.ObjectInfo) Object {
	return Object{Location: location, Size: info.Size, Version: strings.Trim(info.ETag, `"`), Modified: info.LastModified}
}

func (s *s3) Stat(ctx context.Context, location string) (object Object, err error) {
	err = s.with(ctx, location, func(bucket, key string) error {
		info, err := s.core.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
		object = objectOf(location, info)
		return err
	})
	return object, err
}

func (s *s3) List(ctx context.Context, folder string, recursive bool) (objects []Object, err error) {
	folder = strings.TrimSuffix(folder, "/") + "/"
	err = s.with(ctx, folder, func(bucket, prefix string) error {
		objects = nil
		for info := range s.core.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: recursive}) {
			name, isFolder := strings.CutSuffix(strings.TrimPrefix(info.Key, prefix), "/")
			switch {
			case info.Err != nil:
				return info.Err
			case name == "" || isFolder && recursive: // a marker that stands for a folder
			case isFolder:
				objects = append(objects, Object{Location: folder + name, IsFolder: true})
			default:
				objects = append(objects, objectOf(folder+name, info))
			}
		}
		return ctx.Err() // a cancelled listing just ends
	})
	slices.SortFunc(objects, byLocation)
	return objects, err
}

func (s *s3) Put(ctx context.Context, location string, data []byte) error {
	return s.Upload(ctx, location, bytes.NewReader(data), int64(len(data)))
}

func (s *s3) Upload(ctx context.Context, location string, content io.ReaderAt, size int64) error {
	if size > MaxUpload {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "%s would have %d bytes, and an object may have %d", location, size, MaxUpload)
	}
	return s.with(ctx, location, func(bucket, key string) error {
		// OSS does not take the signed chunks in which a hashed body is sent.
		options := minio.PutObjectOptions{DisableContentSha256: true, DisableMultipart: true, SendContentMd5: true}
		_, err := s.core.Client.PutObject(ctx, bucket, key, io.NewSectionReader(content, 0, size), size, options)
		return err
	})
}

func (s *s3) Delete(ctx context.Context, location string) error {
	err := s.with(ctx, location, func(bucket, key string) error {
		return s.core.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
	})
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}
