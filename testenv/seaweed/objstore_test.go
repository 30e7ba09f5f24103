//go:build integration

package seaweed_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/testenv/seaweed"
)

const root = "s3://" + seaweed.Bucket

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options objstore.Options) objstore.Store {
	t.Helper()
	store, err := objstore.Open(root, options)
	check(t, err)
	return store
}

func TestObjectStoreOnS3(t *testing.T) {
	options, err := objstore.ParseOptions(seaweed.New(t).Options())
	check(t, err)
	t.Run("reads ranges of the version asked for", func(t *testing.T) { testRanges(t, open(t, options)) })
	t.Run("lists folders over several pages", func(t *testing.T) { testListing(t, open(t, options)) })
	t.Run("refuses a wrong key without showing it", func(t *testing.T) { testWrongKey(t, options) })
	t.Run("renews issued keys", func(t *testing.T) { testRenewal(t, options) })
}

func testRanges(t *testing.T, store objstore.Store) {
	ctx, location := t.Context(), root+"/ranges/day=2024-01-01 10%3A00/a+b é.bin"
	data := bytes.Repeat([]byte("0123456789"), 500_000)
	check(t, store.Put(ctx, location, data))
	whole, err := store.Get(ctx, location)
	check(t, err)
	object, err := store.Stat(ctx, location)
	check(t, err)
	part := make([]byte, 5)
	check(t, store.ReadAt(ctx, object, part, 4_999_993))
	if !bytes.Equal(whole, data) || object.Size != int64(len(data)) || string(part) != "34567" {
		t.Errorf("got %d bytes, a size of %d, and the part %q", len(whole), object.Size, part)
	}
	if err := store.ReadAt(ctx, object, part, 4_999_998); err == nil {
		t.Error("read past the end")
	}
	check(t, store.Put(ctx, location, data[1:]))
	if err := store.ReadAt(ctx, object, part, 0); !errors.Is(err, objstore.ErrGone) {
		t.Errorf("reading a replaced object: %v", err)
	}
	check(t, store.Delete(ctx, location))
	check(t, store.Delete(ctx, location))
	_, getErr := store.Get(ctx, location)
	if _, statErr := store.Stat(ctx, location); !errors.Is(getErr, objstore.ErrGone) || !errors.Is(statErr, objstore.ErrGone) {
		t.Errorf("reading a deleted object: %v; %v", getErr, statErr)
	}
}

func testListing(t *testing.T, store objstore.Store) {
	const folder = root + "/listing"
	want := []string{folder + "/a b+c"}
	for i := range 1010 {
		want = append(want, fmt.Sprintf("%s/many/%04d", folder, i))
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, location := range append(slices.Clone(want), folder+"-beside") {
		group.Go(func() error { return store.Put(t.Context(), location, nil) })
	}
	check(t, group.Wait())
	all, err := store.List(t.Context(), folder, true)
	check(t, err)
	if !slices.EqualFunc(all, want, func(o objstore.Object, location string) bool { return o.Location == location }) {
		t.Errorf("listed %d objects, want %d", len(all), len(want))
	}
	top, err := store.List(t.Context(), folder, false)
	check(t, err)
	if len(top) != 2 || top[0].Location != want[0] || top[0].IsFolder || top[1].Location != folder+"/many" || !top[1].IsFolder {
		t.Errorf("listed %+v", top)
	}
	if none, err := store.List(t.Context(), root+"/nowhere", false); err != nil || len(none) > 0 {
		t.Errorf("a missing folder holds %v, %v", none, err)
	}
}

func testWrongKey(t *testing.T, options objstore.Options) {
	options.SecretKey = "wrong-secret-key"
	_, err := open(t, options).List(t.Context(), root, false)
	if err == nil || errors.Is(err, objstore.ErrGone) || strings.Contains(err.Error(), options.SecretKey) || strings.Contains(err.Error(), options.AccessKey) {
		t.Errorf("got %v", err)
	}
}

func testRenewal(t *testing.T, options objstore.Options) {
	issued := 0
	options.AccessKey, options.SecretKey = "", ""
	options.Credentials = func(context.Context) (objstore.Credentials, error) {
		keys := objstore.Credentials{AccessKey: seaweed.AccessKey, SecretKey: seaweed.SecretKey, Expires: time.Now()}
		if issued++; issued > 1 {
			keys.Expires = keys.Expires.Add(time.Hour)
		}
		return keys, nil
	}
	store := open(t, options)
	for range 4 {
		check(t, store.Put(t.Context(), root+"/renewal", []byte("x")))
	}
	if issued != 2 {
		t.Errorf("keys were issued %d times, want 2", issued)
	}
}
