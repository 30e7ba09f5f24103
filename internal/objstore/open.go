package objstore

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Options say how to reach S3 or OSS. What they leave out is taken from the usual AWS variables, and with no
// credentials at all, requests are anonymous.
type Options struct {
	// Endpoint is a URL, or a host that speaks HTTPS.
	Endpoint, Region string
	// PathStyle puts the bucket in the path. Without it, only AWS and OSS have the bucket in the host's name.
	PathStyle                          bool
	AccessKey, SecretKey, SessionToken string
	// InstanceRole asks the machine or container for credentials, in place of the variables.
	InstanceRole bool
	// Credentials, if set, issues the credentials, and is called again before they expire.
	Credentials func(ctx context.Context) (Credentials, error)
	// FS holds the locations that are paths. Nil means the operating system's.
	FS vfs.FS

	// Tests set this.
	stallTimeout time.Duration
}

// Credentials are keys that a catalog issued.
type Credentials struct {
	AccessKey, SecretKey, SessionToken string
	// Expires is zero if they never do.
	Expires time.Time
}

// OptionNames are the options that ParseOptions reads.
var OptionNames = []string{"endpoint", "region", "path_style", "access_key_id", "secret_access_key", "session_token", "instance_role"}

// ParseOptions reads the options in OptionNames, and passes over the rest.
func ParseOptions(values map[string]string) (Options, error) {
	options := Options{
		Endpoint: values["endpoint"], Region: values["region"],
		AccessKey: values["access_key_id"], SecretKey: values["secret_access_key"], SessionToken: values["session_token"],
	}
	for name, flag := range map[string]*bool{"path_style": &options.PathStyle, "instance_role": &options.InstanceRole} {
		if text, ok := values[name]; ok {
			var err error
			if *flag, err = strconv.ParseBool(text); err != nil {
				return Options{}, sqlerr.New(sqlerr.InvalidParameterValue, "option %q must be true or false, not %q", name, text)
			}
		}
	}
	if (options.AccessKey == "") != (options.SecretKey == "") || options.SessionToken != "" && options.AccessKey == "" {
		return Options{}, sqlerr.New(sqlerr.InvalidParameterValue, `credentials need both "access_key_id" and "secret_access_key"`)
	}
	if options.Endpoint != "" {
		if _, err := parseEndpoint(options.Endpoint); err != nil {
			return Options{}, err
		}
	}
	return options, nil
}

// Open returns the store that holds a location: an absolute path, or a file:, s3://, s3a://, s3n:// or oss:// URL. It
// does no I/O. The store refuses locations of the other kind, so a table on S3 cannot point at local files.
func Open(location string, options Options) (Store, error) {
	if _, ok := LocalPath(location); ok {
		return newLocal(cmp.Or(options.FS, vfs.Default)), nil
	}
	if _, _, ok := splitBucket(location); ok {
		return newS3(location, options)
	}
	if scheme, _, ok := strings.Cut(location, "://"); ok && !isBucketScheme(scheme) && scheme != "file" {
		return nil, sqlerr.Unsupported("storage at %s://", scheme)
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a location must be an absolute path, s3://bucket/path or oss://bucket/path")
}

// Join returns the location of something beneath a folder.
func Join(folder string, names ...string) string {
	for _, name := range names {
		if name != "" {
			folder = strings.TrimSuffix(folder, "/") + "/" + strings.TrimPrefix(name, "/")
		}
	}
	return folder
}

// Traffic counts the requests made, repeated ones included, and the bytes that they brought.
type Traffic struct{ Requests, Bytes atomic.Int64 }

type trafficKey struct{}

// WithTraffic returns a context whose requests are counted in t.
func WithTraffic(ctx context.Context, t *Traffic) context.Context {
	return context.WithValue(ctx, trafficKey{}, t)
}

func count(ctx context.Context, requests, bytes int) {
	if t, _ := ctx.Value(trafficKey{}).(*Traffic); t != nil {
		t.Requests.Add(int64(requests))
		t.Bytes.Add(int64(bytes))
	}
}

func errMissing(location string) error {
	return sqlerr.New(sqlerr.IOError, "%s: %w", location, ErrGone)
}

func errReplaced(location string) error {
	return sqlerr.New(sqlerr.IOError, "%s has been replaced: %w", location, ErrGone)
}

func errShort(location string, end int64) error {
	return sqlerr.New(sqlerr.DataCorrupted, "%s ends before byte %d", location, end)
}
