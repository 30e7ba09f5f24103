package changelog

import (
	"slices"
	"time"
)

// sightings records where a partition was seen to end, and when it last ended there, oldest first. Older entries are
// thinned out, which only makes a position seem older than it is.
type sightings []sighting

type sighting struct {
	end int64
	at  time.Time
}

func (s *sightings) add(end int64, at time.Time) {
	const most = 64
	switch list := *s; {
	case len(list) > 0 && list[len(list)-1].end == end:
		*s = list[:len(list)-1]
	case len(list) == most:
		for i := range most / 2 {
			list[i] = list[2*i]
		}
		*s = list[:most/2]
	}
	*s = append(*s, sighting{end, at})
}

// asOf returns the last time at which the partition is known to have had nothing at or past an offset.
func (s sightings) asOf(next int64, now time.Time) time.Time {
	for i, seen := range slices.Backward(s) {
		switch {
		case seen.end > next:
		case i == len(s)-1 && now.Sub(seen.at) < 2*fetchWait:
			return now // a fetch is waiting, and would have returned with any record
		default:
			return seen.at
		}
	}
	return time.Time{}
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
	for partition, seen := range r.sightings {
		if at := seen.asOf(position.Next(partition), now); at.Before(asOf) {
			asOf = at
		}
	}
	return asOf
}
