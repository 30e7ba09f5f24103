package shared

import (
	"context"
	"errors"
	"io"

	"github.com/tarndb/tarn/internal/objstore"
)

// pieceSize is how much of a file is fetched by one request.
const pieceSize = 8 << 20

// Depot is a folder of segment files. It implements mirror.Depot.
type Depot struct {
	location *Location
	folder   string
}

// Segments returns the depot of the data directory that has an identity. The daemon sweeps it of the files that it does
// not hold, each after the second look at the earliest.
func (l *Location) Segments(identity string) *Depot { return l.Depot("segments", identity) }

// Depot returns the depot in a folder beneath the root.
func (l *Location) Depot(folder ...string) *Depot { return &Depot{l, l.Join(folder...)} }

// Folder returns the location that the files are in.
func (d *Depot) Folder() string { return d.folder }

// Put durably stores a file, unless the depot has it.
func (d *Depot) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	objects, location := d.location.Objects, objstore.Join(d.folder, name)
	object, err := objects.Stat(ctx, location)
	if errors.Is(err, objstore.ErrGone) || err == nil && object.Size != size {
		return objects.Upload(ctx, location, content, size)
	}
	return err
}

// Get writes a file's bytes.
func (d *Depot) Get(ctx context.Context, name string, content io.Writer) error {
	objects := d.location.Objects
	object, err := objects.Stat(ctx, objstore.Join(d.folder, name))
	if err != nil {
		return err
	}
	object.Version = "" // A file that is put again has the same bytes.
	buffer := make([]byte, min(object.Size, pieceSize))
	for offset := int64(0); offset < object.Size; offset += pieceSize {
		piece := buffer[:min(object.Size-offset, pieceSize)]
		if err := objects.ReadAt(ctx, object, piece, offset); err != nil {
			return err
		}
		if _, err := content.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
