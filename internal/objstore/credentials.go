package objstore

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// chooseCredentials takes the first source that is set. Only InstanceRole ever leads to a metadata service.
func chooseCredentials(options Options) *credentials.Credentials {
	key, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	switch {
	case options.Credentials != nil:
		return credentials.New(&issuer{issue: options.Credentials})
	case options.AccessKey != "":
		return credentials.NewStaticV4(options.AccessKey, options.SecretKey, options.SessionToken)
	case options.InstanceRole:
		return credentials.NewIAM("")
	case key != "" && secret != "":
		return credentials.NewStaticV4(key, secret, os.Getenv("AWS_SESSION_TOKEN"))
	case os.Getenv("AWS_PROFILE") != "":
		return credentials.NewFileAWSCredentials("", "")
	}
	return credentials.NewStatic("", "", "", credentials.SignatureAnonymous)
}

// renewalMargin is how long before they expire credentials are renewed, or half their life if that is less.
const renewalMargin = 5 * time.Minute

// issuer provides the credentials that a catalog issues. The client calls it under a lock.
type issuer struct {
	issue   func(ctx context.Context) (Credentials, error)
	renewAt time.Time
}

func (i *issuer) IsExpired() bool { return !i.renewAt.IsZero() && !time.Now().Before(i.renewAt) }

func (i *issuer) Retrieve() (credentials.Value, error) {
	return i.RetrieveWithCredContext(&credentials.CredContext{})
}

func (i *issuer) RetrieveWithCredContext(caller *credentials.CredContext) (credentials.Value, error) {
	issued, err := i.issue(cmp.Or(caller.Context, context.Background()))
	if err != nil {
		return credentials.Value{}, err
	}
	if i.renewAt = issued.Expires; !issued.Expires.IsZero() {
		i.renewAt = issued.Expires.Add(-min(renewalMargin, time.Until(issued.Expires)/2))
	}
	value := credentials.Value{AccessKeyID: issued.AccessKey, SecretAccessKey: issued.SecretKey, SessionToken: issued.SessionToken}
	if value.SignerType = credentials.SignatureV4; issued.AccessKey == "" {
		value.SignerType = credentials.SignatureAnonymous
	}
	return value, nil
}
