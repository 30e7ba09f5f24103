package main

// The events of Nexmark's online auction, as flat JSON. Of every 50, one is a person, three are auctions and 46 are bids,
// padded to about 200, 500 and 100 bytes of values. Half of the bids go to a hot auction, three quarters come from a hot
// bidder, and three quarters of the auctions have a hot seller. An event is a function of its number alone.

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// auctionTables gives the columns of the table for each kind of event, in types that tarn and Flink both read.
var auctionTables = map[string]string{
	"person": `id bigint, name varchar, email varchar, credit_card varchar, city varchar, state varchar,
		date_time timestamp(3), extra varchar`,
	"auction": `id bigint, item varchar, description varchar, initial_bid bigint, reserve bigint, date_time timestamp(3),
		expires timestamp(3), seller bigint, category bigint, extra varchar`,
	"bid": `auction bigint, bidder bigint, price bigint, channel varchar, url varchar, date_time timestamp(3), extra varchar`,
}

const (
	eventsPerPerson   = 50
	auctionsPerPerson = 3
	eventGap          = 100 * time.Microsecond
	firstEntityID     = 1000
	// The first of each hotStride people or auctions is hot while it is among the newest.
	hotStride = 100
	// Other events refer to one of the newest people or auctions, or to one that is about to come.
	activePeople, openAuctions, comingEntities = 1000, 100, 10
)

var (
	states   = []string{"AZ", "CA", "ID", "OR", "WA", "WY"}
	channels = []string{"web", "phone", "tablet", "partner"}
)

// dice is a sequence of random numbers.
type dice uint64

func (d *dice) below(n int) int {
	*d += 0x9e3779b97f4a7c15
	return int(mix(uint64(*d)) % uint64(n))
}

// letters returns a text whose length is within a fifth of the mean.
func (d *dice) letters(mean int) string {
	var text strings.Builder
	for range mean - mean/5 + d.below(2*(mean/5)+1) {
		text.WriteByte(byte('a' + d.below(26)))
	}
	return text.String()
}

// price returns cents between a dollar and a million, evenly spread in their logarithm.
func (d *dice) price() int { return int(100 * math.Pow(10, float64(d.below(6_000_000))/1e6)) }

// entity returns the id of the hot one of those that exist, except for one time in oneIn, when any of the newest will do.
func (d *dice) entity(existing, newest, oneIn, hotOffset int) int {
	if d.below(oneIn) > 0 {
		return firstEntityID + (existing-1)/hotStride*hotStride + hotOffset
	}
	newest = min(newest, existing)
	return firstEntityID + existing - newest + d.below(newest+comingEntities)
}

func eventTime(event int) string {
	return time.UnixMicro(firstMicros).Add(time.Duration(event) * eventGap).UTC().Format("2006-01-02 15:04:05.000")
}

// auctionEvent returns the table that an event belongs to, and its JSON.
func auctionEvent(event int) (table string, value []byte) {
	d := dice(mix(uint64(event)))
	epoch, place := event/eventsPerPerson, event%eventsPerPerson
	people, auctions := epoch+1, epoch*auctionsPerPerson+min(place, auctionsPerPerson)
	switch {
	case place == 0:
		return "person", fmt.Appendf(nil, `{"id":%d,"name":"%s %s","email":"%s@%s.example","credit_card":"%04d %04d %04d %04d",`+
			`"city":"%s","state":"%s","date_time":"%s","extra":"%s"}`,
			firstEntityID+epoch, d.letters(5), d.letters(6), d.letters(6), d.letters(5), d.below(1e4), d.below(1e4), d.below(1e4),
			d.below(1e4), cities[d.below(len(cities))], states[d.below(len(states))], eventTime(event), d.letters(125))
	case place <= auctionsPerPerson:
		initial, lifetime := d.price(), 1+d.below(2*openAuctions*eventsPerPerson/auctionsPerPerson)
		return "auction", fmt.Appendf(nil, `{"id":%d,"item":"%s","description":"%s","initial_bid":%d,"reserve":%d,"date_time":"%s",`+
			`"expires":"%s","seller":%d,"category":%d,"extra":"%s"}`,
			firstEntityID+auctions-1, d.letters(12), d.letters(50), initial, initial+d.price(), eventTime(event),
			eventTime(event+lifetime), d.entity(people, activePeople, 4, 0), 10+d.below(5), d.letters(390))
	}
	channel := channels[d.below(len(channels))]
	if d.below(2) == 0 {
		channel = fmt.Sprint("channel-", d.below(10_000))
	}
	return "bid", fmt.Appendf(nil, `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"https://auctions.example/%[4]s/item?query=1",`+
		`"date_time":"%s","extra":"%s"}`,
		d.entity(auctions, openAuctions, 2, 0), d.entity(people, activePeople, 4, 1), d.price(), channel, eventTime(event), d.letters(68))
}
