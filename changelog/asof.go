package changelog

import (
	"slices"
	"time"
)

// sightings records where a partition was seen to end, and when it last ended there, oldest first. Older entries are
// thinned out, which only makes a position seem older than it is.
type sightings struct {
	list []sighting
	// asked is when a fetch began to wait at the partition's end, or zero if none does.
	asked time.Time
}

type sighting struct {
	end int64
	at  time.Time
}

// ask notes that a fetch begins.
func (s *sightings) ask(from int64, now time.Time) {
	if s.asked = (time.Time{}); len(s.list) > 0 && from >= s.list[len(s.list)-1].end {
		s.asked = now
	}
}

// awaited reports whether the broker is holding a fetch, as it does only until there is a record or fetchWait is up.
func (s *sightings) awaited(now time.Time) bool {
	const roundTrip = 10 * time.Millisecond
	return roundTrip < now.Sub(s.asked) && now.Sub(s.asked) < 2*fetchWait
}

// add notes a fetch's response.
func (s *sightings) add(end int64, now time.Time) {
	const most = 64
	if s.awaited(now) {
		s.list[len(s.list)-1].at = now
	}
	switch n := len(s.list); {
	case n > 0 && s.list[n-1].end == end:
		s.list = s.list[:n-1]
	case n == most:
		for i := range most / 2 {
			s.list[i] = s.list[2*i]
		}
		s.list = s.list[:most/2]
	}
	s.list, s.asked = append(s.list, sighting{end, now}), time.Time{}
}

// asOf returns the last time at which the partition is known to have had nothing at or past an offset.
func (s *sightings) asOf(next int64, now time.Time) time.Time {
	for i, seen := range slices.Backward(s.list) {
		switch {
		case seen.end > next:
		case i == len(s.list)-1 && s.awaited(now):
			return now
		default:
			return seen.at
		}
	}
	return time.Time{}
}

func (r *Reader) noteFetch(wants []want) {
	r.endsMutex.Lock()
	defer r.endsMutex.Unlock()
	now := time.Now()
	for _, w := range wants {
		if int(w.partition) < len(r.sightings) {
			r.sightings[w.partition].ask(w.from, now)
		}
	}
}

// AsOf returns the last time at which the topic is known to have held nothing past a position, or zero if none is.
func (r *Reader) AsOf(position Position) time.Time {
	r.endsMutex.Lock()
	defer r.endsMutex.Unlock()
	now := time.Now()
	if len(r.sightings) == 0 && !r.Connected() {
		return time.Time{}
	}
	asOf := now
	for partition := range r.sightings {
		if at := r.sightings[partition].asOf(position.Next(partition), now); at.Before(asOf) {
			asOf = at
		}
	}
	return asOf
}
