package objstore_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// service is a small S3 with one bucket, which lists two keys to a page.
type service struct {
	*httptest.Server
	mutex       sync.Mutex
	objects     map[string][]byte
	faults      []http.HandlerFunc // each answers one request
	signatures  []string
	connections int
}

func newService(t *testing.T) *service {
	for _, name := range []string{"ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE", "ENDPOINT_URL", "ENDPOINT_URL_S3"} {
		t.Setenv("AWS_"+name, "")
	}
	s := &service{objects: map[string][]byte{"f": []byte("0123456789")}}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if state == http.StateNew {
			s.connections++
		}
	}
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *service) open(options objstore.Options) objstore.Store {
	options.Endpoint = s.URL
	return must(objstore.Open("s3://bucket", options))
}

func (s *service) fail(faults ...http.HandlerFunc) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.faults = faults
}

// signers returns the key that signed each request so far, and the number of connections.
func (s *service) signers() (string, int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return strings.Join(s.signatures, ","), s.connections
}

func refuse(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, r.Header.Get("Authorization"))
	}
}

func tag(data []byte) string { return fmt.Sprintf(`"%x"`, sha256.Sum256(data)) }

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	signer, _, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential="), "/")
	s.signatures = append(s.signatures, signer)
	key := strings.TrimPrefix(r.URL.Path, "/bucket/")
	switch data, exists := s.objects[key]; {
	case len(s.faults) > 0:
		s.faults[0](w, r)
		s.faults = s.faults[1:]
	case r.URL.Query().Has("list-type"):
		s.list(w, r.FormValue("prefix"), r.FormValue("continuation-token"), r.FormValue("delimiter") != "")
	case r.Method == http.MethodPut:
		s.objects[key] = must(io.ReadAll(r.Body))
	case r.Method == http.MethodDelete:
		delete(s.objects, key)
		w.WriteHeader(http.StatusNoContent)
	case !exists:
		refuse(http.StatusNotFound, "NoSuchKey")(w, r)
	default:
		w.Header().Set("ETag", tag(data))
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(data))
	}
}

func (s *service) list(w io.Writer, prefix, after string, delimited bool) {
	fmt.Fprint(w, "<ListBucketResult>")
	listed := 0
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		rest, ok := strings.CutPrefix(key, prefix)
		folder, _, isDeeper := strings.Cut(rest, "/")
		if isDeeper = isDeeper && delimited; isDeeper {
			key = prefix + folder + "/"
		}
		if !ok || key <= after {
			continue
		}
		if listed++; listed > 2 {
			fmt.Fprintf(w, "<IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken>", after)
			break
		}
		if after = key; isDeeper {
			fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>", key)
		} else {
			fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>%d</Size><ETag>%s</ETag></Contents>", key, len(s.objects[key]), tag(s.objects[key]))
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

func onEachStore(t *testing.T, test func(t *testing.T, store objstore.Store, root string)) {
	for _, scheme := range []string{"", "file:", "file://"} {
		t.Run("local "+scheme, func(t *testing.T) {
			root := scheme + t.TempDir()
			test(t, must(objstore.Open(root, objstore.Options{})), root)
		})
	}
	t.Run("s3", func(t *testing.T) {
		test(t, newService(t).open(objstore.Options{AccessKey: "key", SecretKey: "secret"}), "s3a://bucket/root")
	})
}

func TestListsFoldersAndObjectsInOrder(t *testing.T) {
	onEachStore(t, func(t *testing.T, store objstore.Store, root string) {
		for _, name := range []string{"t/e", "t/a", "t/k=a%2Fb c/1", "t/k=a%2Fb c/2", "t/b/c/d", "t/z", "tt/other"} {
			must(0, store.Put(t.Context(), objstore.Join(root, name), []byte(name)))
		}
		for recursive, want := range map[bool]string{false: "a,b/,e,k=a%2Fb c/,z", true: "a,b/c/d,e,k=a%2Fb c/1,k=a%2Fb c/2,z"} {
			var names []string
			for _, object := range must(store.List(t.Context(), root+"/t", recursive)) {
				name := strings.TrimPrefix(object.Location, root+"/t/")
				if object.IsFolder {
					name += "/"
				} else if found := must(store.Stat(t.Context(), object.Location)); found.Version != object.Version ||
					string(must(store.Get(t.Context(), object.Location))) != "t/"+name {
					t.Errorf("%s differs from its listing", name)
				}
				names = append(names, name)
			}
			if got := strings.Join(names, ","); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		if objects := must(store.List(t.Context(), root+"/none", true)); len(objects) > 0 {
			t.Errorf("a missing folder has %v", objects)
		}
	})
}

func TestReplacedOrRemovedObjectIsGone(t *testing.T) {
	onEachStore(t, func(t *testing.T, store objstore.Store, root string) {
		var traffic objstore.Traffic
		ctx, location, part := t.Context(), root+"/f", make([]byte, 3)
		must(0, store.Put(ctx, location, []byte("0123456789")))
		object := must(store.Stat(ctx, location))
		must(0, store.ReadAt(objstore.WithTraffic(ctx, &traffic), object, part, 4))
		if string(part) != "456" || traffic.Requests.Load() != 1 || traffic.Bytes.Load() != 3 {
			t.Errorf("read %s in %d requests and %d bytes", part, traffic.Requests.Load(), traffic.Bytes.Load())
		}
		for _, offset := range []int64{8, 20} {
			if err := store.ReadAt(ctx, object, part, offset); !sqlerr.Is(err, sqlerr.DataCorrupted) {
				t.Errorf("past the end: %v", err)
			}
		}
		must(0, store.Put(ctx, location, []byte("abcdefghij")))
		replaced := store.ReadAt(ctx, object, part, 4)
		must(0, store.Delete(ctx, location))
		must(0, store.Delete(ctx, location))
		_, unread := store.Get(ctx, location)
		_, unseen := store.Stat(ctx, location)
		for i, err := range []error{replaced, unread, unseen, store.ReadAt(ctx, objstore.Object{Location: location}, part, 0)} {
			if !errors.Is(err, objstore.ErrGone) {
				t.Errorf("case %d: %v", i, err)
			}
		}
	})
}

func TestStoreRefusesLocationsOfAnotherKind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	must(0, os.WriteFile(path, []byte("x"), 0o600))
	_, local := newService(t).open(objstore.Options{}).Get(t.Context(), path)
	_, remote := must(objstore.Open(path, objstore.Options{})).Get(t.Context(), "s3://bucket/f")
	if !sqlerr.Is(local, sqlerr.InvalidParameterValue) || !sqlerr.Is(remote, sqlerr.InvalidParameterValue) {
		t.Errorf("got %v and %v", local, remote)
	}
	if _, err := objstore.Open("hdfs://host/path", objstore.Options{}); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Errorf("got %v", err)
	}
}

func TestLocalListingEndsAtALoopOfLinks(t *testing.T) {
	root := t.TempDir()
	must(0, os.WriteFile(filepath.Join(root, "f"), nil, 0o600))
	must(0, os.Symlink(root, filepath.Join(root, "loop")))
	if objects := must(must(objstore.Open(root, objstore.Options{})).List(t.Context(), root, true)); len(objects) != 1 {
		t.Errorf("got %v", objects)
	}
}

func TestReadOutlastsThrottlingAndABrokenResponse(t *testing.T) {
	s := newService(t)
	s.fail(refuse(http.StatusServiceUnavailable, "SlowDown"), func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), http.Header{
			"Content-Length": {"6"}, "Content-Range": {"bytes 2-7/10"}, "Last-Modified": {time.Now().UTC().Format(http.TimeFormat)},
		})
		w.WriteHeader(http.StatusPartialContent)
		fmt.Fprint(w, "23")
	})
	part := make([]byte, 6)
	if err := s.open(objstore.Options{}).ReadAt(t.Context(), objstore.Object{Location: "s3://bucket/f"}, part, 2); err != nil || string(part) != "234567" {
		t.Errorf("got %q, %v", part, err)
	}
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func TestListingIsNeverTakenFromAnotherDocumentOrHalfOfOne(t *testing.T) {
	s := newService(t)
	s.fail(refuse(http.StatusOK, "InternalError"), answer("<ListBucketResult><Contents><Key>"))
	if objects, err := s.open(objstore.Options{}).List(t.Context(), "s3://bucket", true); err != nil || len(objects) != 1 {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestResumedReadDoesNotJoinTwoVersions(t *testing.T) {
	s := newService(t)
	s.fail(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), http.Header{"Content-Length": {"6"}, "Etag": {`"earlier"`}, "Last-Modified": {time.Now().UTC().Format(http.TimeFormat)}})
		w.WriteHeader(http.StatusPartialContent)
		fmt.Fprint(w, "ab")
	})
	if err := s.open(objstore.Options{}).ReadAt(t.Context(), objstore.Object{Location: "s3://bucket/f"}, make([]byte, 6), 0); !errors.Is(err, objstore.ErrGone) {
		t.Errorf("got %v", err)
	}
}

func TestUploadIsSentWholeAfterThrottling(t *testing.T) {
	s, content := newService(t), bytes.Repeat([]byte("0123456789"), 2000)
	s.fail(refuse(http.StatusServiceUnavailable, "SlowDown"))
	store := s.open(objstore.Options{})
	must(0, store.Upload(t.Context(), "s3://bucket/large", bytes.NewReader(content), int64(len(content))))
	if !bytes.Equal(must(store.Get(t.Context(), "s3://bucket/large")), content) {
		t.Error("the object is not what was sent")
	}
	if err := store.Upload(t.Context(), "s3://bucket/huge", nil, objstore.MaxUpload+1); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestUploadThatTheServiceStopsReadingIsSentAgain(t *testing.T) {
	var requests atomic.Int32
	ended, content := make(chan struct{}), make([]byte, 24<<20) // more than the sockets hold
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			<-ended
		}
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	defer server.Close()
	defer close(ended)
	options := objstore.StallingAfter(300 * time.Millisecond)
	options.Endpoint, options.AccessKey, options.SecretKey = server.URL, "key", "secret"
	if err := must(objstore.Open("s3://bucket", options)).Put(t.Context(), "s3://bucket/f", content); err != nil || requests.Load() < 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestArchivedObjectIsNotBlamedOnTheCredentials(t *testing.T) {
	s := newService(t)
	s.fail(refuse(http.StatusForbidden, "InvalidObjectState"))
	if _, err := s.open(objstore.Options{}).Get(t.Context(), "s3://bucket/f"); !sqlerr.Is(err, sqlerr.IOError) || !strings.Contains(sqlerr.From(err).Hint, "archive") {
		t.Errorf("got %v", err)
	}
}

func TestRequestsAreAnonymousUntilVariablesAreSetAndShareAConnection(t *testing.T) {
	s := newService(t)
	t.Setenv("AWS_ENDPOINT_URL", s.URL)
	read := func(options objstore.Options) {
		must(0, must(objstore.Open("s3://bucket", options)).ReadAt(t.Context(), objstore.Object{Location: "s3://bucket/f"}, make([]byte, 2), 1))
	}
	read(objstore.Options{})
	t.Setenv("AWS_ACCESS_KEY_ID", "variable")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	read(objstore.Options{})
	read(objstore.Options{AccessKey: "option", SecretKey: "secret"})
	if signers, connections := s.signers(); signers != ",variable,option" || connections != 1 {
		t.Errorf("signed by %q on %d connections", signers, connections)
	}
}

func TestIssuedCredentialsAreRenewedAndNeverShown(t *testing.T) {
	s, issued := newService(t), 0
	store := s.open(objstore.Options{Credentials: func(context.Context) (objstore.Credentials, error) {
		life := time.Duration(min(issued, 1)) * time.Hour // the first expire at once
		issued++
		return objstore.Credentials{AccessKey: fmt.Sprint("key", issued), SecretKey: "secret", Expires: time.Now().Add(life)}, nil
	}})
	for range 3 {
		must(store.Get(t.Context(), "s3://bucket/f"))
	}
	s.fail(refuse(http.StatusForbidden, "AccessDenied"), refuse(http.StatusForbidden, "AccessDenied"))
	_, err := store.Get(t.Context(), "s3://bucket/f")
	if !sqlerr.Is(err, sqlerr.InsufficientPrivilege) || strings.Contains(err.Error(), "key") {
		t.Errorf("got %v", err)
	}
	if signers, _ := s.signers(); signers != "key1,key2,key2,key2,key3" {
		t.Errorf("signed by %s", signers)
	}
}

func TestBadOptionsAreRefusedWithoutRepeatingSecrets(t *testing.T) {
	for _, options := range []map[string]string{{"path_style": "maybe"}, {"secret_access_key": "hush"}, {"endpoint": "http://me:hush@localhost"}} {
		if _, err := objstore.ParseOptions(options); !sqlerr.Is(err, sqlerr.InvalidParameterValue) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%v: %v", options, err)
		}
	}
}
