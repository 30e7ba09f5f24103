package backup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Source passes each file of a backup to add.
type Source func(add func(path string, content io.Reader) error) error

// Save makes a backup of the data directory that has the identity. It also returns the bytes that it had to send.
func (p *Place) Save(ctx context.Context, identity string, source Source) (m *Manifest, sent int64, err error) {
	m = &Manifest{Format: format, Identity: identity}
	if m.Name, err = p.nextName(ctx, identity); err != nil {
		return nil, 0, err
	}
	if err := p.makeFolders(); err != nil {
		return nil, 0, err
	}
	u := uploader{place: p, spare: make(chan []byte, transfers)}
	if u.stored, err = p.chunks(ctx); err != nil {
		return nil, 0, err
	}
	for range transfers {
		u.spare <- make([]byte, chunkSize)
	}
	group, sending := errgroup.WithContext(ctx)
	err = source(func(path string, content io.Reader) error {
		file, err := u.send(sending, group, path, content)
		m.Files = append(m.Files, file)
		return err
	})
	if err := cmp.Or(group.Wait(), err); err != nil {
		return nil, 0, err
	}
	if err := p.sync(chunksFolder); err != nil {
		return nil, 0, err
	}
	return m, u.sent, p.write(ctx, m)
}

// nextName names a new backup, unless the place belongs to another data directory.
func (p *Place) nextName(ctx context.Context, identity string) (string, error) {
	now := time.Now().UTC()
	switch latest, err := p.Find(ctx, ""); {
	case sqlerr.Is(err, sqlerr.UndefinedFile):
	case err != nil:
		return "", err
	case latest.Identity != identity:
		return "", sqlerr.New(sqlerr.ObjectInUse, "%s holds the backups of another data directory", p.location).WithHint("Choose another location.")
	case latest.Name >= now.Format(nameLayout):
		if now, err = time.Parse(nameLayout, latest.Name); err != nil {
			return "", err
		}
		now = now.Add(time.Millisecond)
	}
	return now.Format(nameLayout), nil
}

type uploader struct {
	place *Place
	// stored has the size of each chunk that the place has, or is being sent.
	stored map[string]int64
	spare  chan []byte
	sent   int64
}

// send reads a file, and leaves its new chunks on their way in the group.
func (u *uploader) send(ctx context.Context, group *errgroup.Group, path string, content io.Reader) (File, error) {
	file := File{Path: path}
	for ctx.Err() == nil {
		buffer := <-u.spare
		n, err := io.ReadFull(content, buffer)
		if n == 0 || err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			if u.spare <- buffer; errors.Is(err, io.EOF) {
				return file, nil
			}
			return file, err
		}
		name := digest(buffer[:n])
		file.Size, file.Chunks = file.Size+int64(n), append(file.Chunks, name)
		if u.stored[name] == int64(n) {
			u.spare <- buffer
			continue
		}
		u.stored[name], u.sent = int64(n), u.sent+int64(n)
		group.Go(func() error {
			defer func() { u.spare <- buffer }()
			return u.place.store.Put(ctx, u.place.join(chunksFolder, name), buffer[:n])
		})
	}
	return file, ctx.Err()
}

// Prune removes all but the latest backups, and then the chunks that those do not use. No Save may run meanwhile.
func (p *Place) Prune(ctx context.Context, keep int) error {
	names, err := p.names(ctx)
	if err != nil {
		return err
	}
	unused, err := p.chunks(ctx)
	if err != nil {
		return err
	}
	old := max(len(names)-keep, 0)
	for _, name := range names[old:] {
		m, err := p.read(ctx, name)
		if err != nil {
			return err
		}
		for _, file := range m.Files {
			for _, chunk := range file.Chunks {
				delete(unused, chunk)
			}
		}
	}
	for _, name := range names[:old] {
		if err := p.store.Delete(ctx, p.join(manifestsFolder, name)); err != nil {
			return err
		}
	}
	if err := p.sync(manifestsFolder); err != nil {
		return err
	}
	for chunk := range unused {
		if err := p.store.Delete(ctx, p.join(chunksFolder, chunk)); err != nil {
			return err
		}
	}
	return nil
}
