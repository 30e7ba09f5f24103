// Package seaweed runs SeaweedFS as a real S3 server, on loopback, with one bucket and one user.
package seaweed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tarndb/tarn/testenv"
)

// What every server has. It refuses requests that these keys have not signed.
const (
	Bucket    = "lake"
	Region    = "us-east-1"
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

const identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "List", "Tagging", "Write"],
	"credentials": [{"accessKey": "` + AccessKey + `", "secretKey": "` + SecretKey + `"}]}]}`

// Server is a running SeaweedFS.
type Server struct {
	// Endpoint is the URL of the S3 service, which takes the bucket in the path.
	Endpoint string

	process *testenv.Process
	dir     string
	// sockets are the files that the server makes outside dir, where no flag can move them.
	sockets []string
}

// New starts a server that stops when the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Start(t.Context())
	testenv.Require(t, err)
	t.Cleanup(s.Stop)
	return s
}

// Start starts the program that TESTENV_WEED names, or else weed from PATH, and waits until Bucket takes objects,
// which is about 17 s, nearly all idle.
func Start(ctx context.Context) (*Server, error) {
	program, err := testenv.Program(cmp.Or(os.Getenv("TESTENV_WEED"), "weed"))
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if s.dir, err = os.MkdirTemp("", "seaweed"); err != nil {
		return nil, err
	}
	if err := s.start(ctx, program); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, program string) error {
	config := filepath.Join(s.dir, "s3.json")
	if err := os.WriteFile(config, []byte(identities), 0o600); err != nil {
		return err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + s.dir, "-ip=" + testenv.Host, "-ip.bind=" + testenv.Host, "-s3.ip.bind=" + testenv.Host,
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=64MiB",
		"-filer", "-filer.localSocket=" + filepath.Join(s.dir, "filer.sock"),
		"-s3", "-s3.config=" + config, "-s3.iam=false", "-s3.port.iceberg=0", "-s3.localSocket=" + filepath.Join(s.dir, "s3.sock"),
	}
	for _, flag := range []string{
		"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port", "s3.port.grpc",
	} {
		port, err := testenv.FreePort()
		if err != nil {
			return err
		}
		if args = append(args, fmt.Sprintf("-%s=%s", flag, port)); flag == "s3.port" {
			s.Endpoint = "http://" + port.Address()
		}
		if part, isGRPC := strings.CutSuffix(flag, ".port.grpc"); isGRPC {
			s.sockets = append(s.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%s.sock", part, port))
		}
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, testenv.EnvironWithout("AWS_")
	var err error
	if s.process, err = testenv.StartProcess(cmd, filepath.Join(s.dir, "log"), syscall.SIGKILL); err != nil {
		return err
	}
	return testenv.Await(ctx, "SeaweedFS", s.process, s.prepareBucket)
}

func (s *Server) prepareBucket(ctx context.Context) error {
	client, err := minio.New(strings.TrimPrefix(s.Endpoint, "http://"), &minio.Options{
		Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: Region, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	made := client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{})
	const probe = "ready"
	// The first write makes a volume, and the master then holds writes back until it has been up for 15 s.
	for range 2 {
		if _, err := client.PutObject(ctx, Bucket, probe, strings.NewReader(probe), int64(len(probe)), minio.PutObjectOptions{}); err != nil {
			return errors.Join(made, err)
		}
	}
	return client.RemoveObject(ctx, Bucket, probe, minio.RemoveObjectOptions{})
}

// Options returns the options of CREATE EXTERNAL DATABASE that reach the server.
func (s *Server) Options() map[string]string {
	return map[string]string{
		"endpoint": s.Endpoint, "region": Region, "path_style": "true", "access_key_id": AccessKey, "secret_access_key": SecretKey,
	}
}

// Environ returns this process's environment, with AWS variables that lead a client to the server and nowhere else.
func (s *Server) Environ() []string {
	return append(testenv.EnvironWithout("AWS_"), "AWS_ENDPOINT_URL="+s.Endpoint, "AWS_REGION="+Region, "AWS_DEFAULT_REGION="+Region,
		"AWS_ACCESS_KEY_ID="+AccessKey, "AWS_SECRET_ACCESS_KEY="+SecretKey, "AWS_EC2_METADATA_DISABLED=true")
}

// Stop ends the server, and removes its data.
func (s *Server) Stop() {
	if s.process != nil {
		s.process.Stop()
	}
	for _, path := range append(s.sockets, s.dir) {
		_ = os.RemoveAll(path)
	}
}
