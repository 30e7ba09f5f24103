package incremental

import (
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

// dating works out data_as_of, the time up to which a table reflects its sources:
//
//	a plain table                  now
//	a source table                 when it last held all of its topic
//	a current dynamic table        the oldest of its inputs'
//	a copy of a lake table         when its snapshot was last seen to be the latest
//	one that is behind its inputs  what it was when it fell behind
//
// The zero time says that it is not known, and is older than any other.
type dating struct {
	*Engine
	version *mirror.Version
	// now is when the version was the latest.
	now   time.Time
	known map[catalog.ID]time.Time
}

// DataAsOf returns the time up to which a table reflects its sources, in a version that was the latest at a given
// time. It is zero if that is not known.
func (e *Engine) DataAsOf(version *mirror.Version, id catalog.ID, at time.Time) time.Time {
	if e.options.Writer != nil {
		return earlier(e.options.Writer.Bulletin(version.Number()).asOf(version, id), at)
	}
	e.observe()
	return e.newDating(version, at).of(id)
}

func (e *Engine) newDating(version *mirror.Version, now time.Time) *dating {
	return &dating{e, version, now, map[catalog.ID]time.Time{}}
}

func (d *dating) of(id catalog.ID) time.Time {
	asOf, known := d.known[id]
	if known {
		return asOf
	}
	switch t := d.version.Catalog().Table(id); {
	case t == nil:
	case t.Kind == catalog.Source:
		asOf = d.sources.AsOf(d.version, id)
	case t.Kind == catalog.Dynamic:
		asOf = d.ofDynamic(id)
	default:
		asOf = d.now
	}
	d.known[id] = earlier(asOf, d.now)
	return d.known[id]
}

func (d *dating) ofDynamic(id catalog.ID) time.Time {
	p, filled := progressOf(d.version, id)
	if !filled {
		return time.Time{}
	}
	v, _ := d.views.of(d.version.Catalog()).view(id)
	s, asOf := d.status.of(id), time.UnixMicro(p.AsOf)
	switch {
	case v == nil || v.behind(d.version):
		if s.fell.refresh == p.Time {
			return later(asOf, s.fell.asOf)
		}
		return asOf
	case v.restless:
		return later(asOf, d.lakes.asOf(d.version, v, earlier(d.oldest(v.inputs), s.verified)))
	}
	return later(asOf, d.lakes.asOf(d.version, v, d.oldest(v.inputs)))
}

func (d *dating) oldest(ids []catalog.ID) time.Time {
	oldest := d.now
	for _, id := range ids {
		oldest = earlier(oldest, d.of(id))
	}
	return oldest
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
