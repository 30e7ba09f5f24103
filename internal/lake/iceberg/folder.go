// A warehouse folder holds <schema>/<table>/metadata, or <schema>.db/<table>/metadata. Hadoop's catalog names the
// metadata files vN.metadata.json, and the highest is current. Other catalogs name them NNNNN-uuid.metadata.json and
// record the current one elsewhere, so it is inferred here. A version-hint.text that names one rules out its rivals,
// and all files that are no newer than the hint.

package iceberg

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	schemaSuffix = ".db"
	// writeTime is how long a metadata file that does not parse is taken to be still in the writing.
	writeTime = 10 * time.Second
	// longListing is the number of files from which asking for the next version by name is cheaper than listing.
	longListing = 1000
)

var (
	metadataName     = regexp.MustCompile(`^(?:v(\d{1,18})|(\d{1,18})-[^/]+?)(?:\.metadata\.json|\.gz\.metadata\.json|\.metadata\.json\.gz)$`)
	metadataSuffixes = []string{".metadata.json", ".gz.metadata.json", ".metadata.json.gz"}
	// draftName is that of a Hadoop commit before it is renamed: a UUID, which may start with eight decimal digits.
	draftName = regexp.MustCompile(`^\w{8}-\w{4}-\w{4}-\w{4}-\w{12}\.`)
)

type folderCatalog struct {
	store     objstore.Store
	warehouse string
	cache     *lake.Cache
}

func openFolder(store objstore.Store, warehouse string, cache *lake.Cache) lake.Catalog {
	return &folderCatalog{store: store, warehouse: warehouse, cache: cache}
}

func (c *folderCatalog) Schemas(ctx context.Context) ([]string, error) {
	return c.folders(ctx, []string{c.warehouse}, schemaSuffix)
}

func (c *folderCatalog) Tables(ctx context.Context, schema string) ([]string, error) {
	return c.folders(ctx, c.schemaFolders(schema), "")
}

func (c *folderCatalog) schemaFolders(schema string) []string {
	if !isFileName(schema) {
		return nil
	}
	return []string{objstore.Join(c.warehouse, schema), objstore.Join(c.warehouse, schema+schemaSuffix)}
}

func isFileName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

// folders lists the folders in any of parents, less a suffix.
func (c *folderCatalog) folders(ctx context.Context, parents []string, suffix string) ([]string, error) {
	var names []string
	for _, parent := range parents {
		objects, err := c.store.List(ctx, parent, false)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if name := path.Base(object.Location); object.IsFolder && !strings.HasPrefix(name, ".") {
				names = append(names, strings.TrimSuffix(name, suffix))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c *folderCatalog) Table(schema, name string) lake.Table {
	return &table[folderHead]{load: func(ctx context.Context, last *head[folderHead]) (*head[folderHead], error) {
		var roots []string
		for _, folder := range c.schemaFolders(schema) {
			if isFileName(name) {
				roots = append(roots, objstore.Join(folder, name))
			}
		}
		if last != nil && last.origin.root != roots[0] {
			slices.Reverse(roots)
		}
		for _, root := range roots {
			if found, err := c.load(ctx, root, last); found != nil || err != nil {
				return found, err
			}
		}
		return nil, noTable(schema, name)
	}}
}

// folderHead says where a table's metadata was found, and among how many files.
type folderHead struct {
	root   string
	file   metadataFile
	listed int
}

type metadataFile struct {
	objstore.Object
	number   int64
	isHadoop bool
}

// load returns the current metadata of the table at root, or nil if there is none.
func (c *folderCatalog) load(ctx context.Context, root string, last *head[folderHead]) (*head[folderHead], error) {
	origin := folderHead{root: root}
	var files []metadataFile
	var err error
	if last != nil && last.origin.root == root && last.origin.file.isHadoop && last.origin.listed > longListing {
		origin.listed = last.origin.listed
		files, err = c.probe(ctx, last.origin)
	}
	if len(files) == 0 && err == nil {
		files, origin.listed, err = c.list(ctx, root)
	}
	for len(files) > 0 && err == nil {
		var m *metadata
		if origin.file, err = c.choose(ctx, files); err == nil {
			if last != nil && origin.file.Location == last.origin.file.Location && origin.file.Version == last.origin.file.Version {
				return last, nil
			}
			m, err = c.read(ctx, origin.file)
		}
		if err == nil {
			return &head[folderHead]{metadata: m, home: home{store: c.store, cache: c.cache}.relocated(m, root), origin: origin}, nil
		}
		if sqlerr.Is(err, sqlerr.DataCorrupted) && time.Since(origin.file.Modified) < writeTime {
			files, err = slices.DeleteFunc(files, func(f metadataFile) bool { return f.Location == origin.file.Location }), nil
		}
	}
	return nil, err
}

// probe returns a known version and those after it, or nothing if it has been removed or replaced.
func (c *folderCatalog) probe(ctx context.Context, known folderHead) ([]metadataFile, error) {
	object, err := c.store.Stat(ctx, known.file.Location)
	if errors.Is(err, objstore.ErrGone) || err == nil && object.Version != known.file.Version {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	files := []metadataFile{known.file}
	for number := known.file.number + 1; files[len(files)-1].number == number-1; number++ {
		for _, suffix := range metadataSuffixes {
			object, err := c.store.Stat(ctx, objstore.Join(known.root, "metadata", "v"+strconv.FormatInt(number, 10)+suffix))
			if err == nil {
				files = append(files, metadataFile{Object: object, number: number, isHadoop: true})
				break
			} else if !errors.Is(err, objstore.ErrGone) {
				return nil, err
			}
		}
	}
	return files, nil
}

// list returns the metadata files that may be current, and the number of files of all kinds.
func (c *folderCatalog) list(ctx context.Context, root string) (files []metadataFile, listed int, err error) {
	objects, err := c.store.List(ctx, objstore.Join(root, "metadata"), false)
	if err != nil {
		return nil, 0, err
	}
	var hint objstore.Object
	for _, object := range objects {
		name := path.Base(object.Location)
		if name == "version-hint.text" {
			hint = object
		} else if strings.Contains(name, ".metadata.json") {
			if match := metadataName.FindStringSubmatch(name); match != nil && !draftName.MatchString(name) {
				number, _ := strconv.ParseInt(match[1]+match[2], 10, 64)
				files = append(files, metadataFile{Object: object, number: number, isHadoop: match[1] != ""})
			}
		}
	}
	// Hadoop's hint is written after the commit, and may lag.
	if hint.Location != "" && slices.ContainsFunc(files, func(f metadataFile) bool { return !f.isHadoop }) {
		text, err := c.store.Get(ctx, hint.Location)
		if err != nil {
			return nil, 0, err
		}
		named := strings.TrimSpace(string(text))
		for _, file := range files {
			if name := path.Base(file.Location); name == named || name == named+metadataSuffixes[0] {
				later := slices.DeleteFunc(files, func(f metadataFile) bool { return f.number == file.number || !f.Modified.After(hint.Modified) })
				return append(later, file), len(objects), nil
			}
		}
	}
	return files, len(objects), nil
}

// choose returns the current metadata file, or the one that it could not read. Beside the table's own files there may
// be those of failed commits, and of dropped tables that had its name. Wherever such a series ends, a number has more
// files than the next.
func (c *folderCatalog) choose(ctx context.Context, files []metadataFile) (metadataFile, error) {
	counts := map[int64]int{}
	for _, file := range files {
		counts[file.number]++
	}
	newest := slices.MaxFunc(files, func(a, b metadataFile) int {
		return cmp.Or(a.Modified.Compare(b.Modified), cmp.Compare(a.number, b.number))
	})
	ends := slices.DeleteFunc(slices.Clone(files), func(f metadataFile) bool {
		return counts[f.number] <= counts[f.number+1] && f.Location != newest.Location
	})
	if len(ends) == 1 {
		return ends[0], nil
	}
	slices.SortFunc(ends, func(a, b metadataFile) int { return cmp.Compare(b.number, a.number) })
	stamps := make([]stamp, len(ends))
	for i, file := range ends {
		var err error
		if stamps[i], err = c.stampOf(ctx, file); err != nil {
			return file, err
		}
	}
	live := slices.MaxFunc(stamps, func(a, b stamp) int { return cmp.Compare(a.updated, b.updated) }).identity
	chosen := slices.IndexFunc(stamps, func(s stamp) bool { return s.identity == live })
	for i := chosen + 1; i < len(ends) && ends[i].number == ends[chosen].number; i++ {
		if stamps[i].identity == live {
			return ends[i], sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
				"only the table's own catalog knows whether %s or %s was committed", ends[chosen].Location, path.Base(ends[i].Location)).
				WithHint("The next commit settles it. Or use a REST catalog, or put the current file's name in version-hint.text beside it.")
		}
	}
	return ends[chosen], nil
}

// stamp says which table a metadata file belongs to, and when it was written.
type stamp struct {
	identity string
	updated  int64
}

func (c *folderCatalog) stampOf(ctx context.Context, file metadataFile) (stamp, error) {
	return lake.Load(ctx, c.cache, c.store, file.Location+"\x00"+file.Version, func() (stamp, int, error) {
		m, err := c.read(ctx, file)
		if err != nil {
			return stamp{}, 0, err
		}
		return stamp{m.identity(), m.Updated}, len(file.Location), nil
	})
}

func (c *folderCatalog) read(ctx context.Context, file metadataFile) (*metadata, error) {
	data, err := c.store.Get(ctx, file.Location)
	if err == nil && strings.Contains(path.Base(file.Location), ".gz") {
		data, err = gunzip(data, file.Location)
	}
	if err != nil {
		return nil, err
	}
	return parseMetadata(data, file.Location)
}
