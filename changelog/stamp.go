package changelog

import (
	"bytes"
	"hash/crc32"
	"strconv"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Stamp names a source transaction, and places it in the order of commits.
type Stamp struct {
	// Domain tells sources whose positions cannot be compared, such as two servers that number their own GTIDs. It is
	// 0 for what is in no transaction.
	Domain uint32 `json:"domain"`
	ID     uint64 `json:"id"`
	// Position grows from commit to commit. An event's is above that of the commit before its own, and at most its own's.
	Position uint64 `json:"position"`
}

// Same reports whether two stamps are of one transaction.
func (s Stamp) Same(other Stamp) bool { return s.ID == other.ID && s.Domain == other.Domain }

// postgresDomain is that of every PostgreSQL, since one connector reads one log.
const postgresDomain = 1

// parseStamp reads the id of a transaction, in the forms that connectors and Publisher give it:
//
//	571:53195832                        PostgreSQL's transaction, and the LSN of this very event
//	3e11fa47-...-c80aa9429562:23        a GTID of MySQL, or tarn:23 from a Publisher
//	0-1-23                              a GTID of MariaDB, whose domain is the first number
//	file=mysql-bin.000003,pos=1234      a place in a binary log
func parseStamp(id []byte) (Stamp, error) {
	head, number, ok := cutNumber(id)
	if ok && len(head) > 1 {
		before, mark := head[:len(head)-1], head[len(head)-1]
		stamp := Stamp{ID: number, Position: number}
		switch rest, first, numbered := cutNumber(bytes.TrimSuffix(before, []byte(",pos"))); {
		case mark == ':' && numbered && len(rest) == 0:
			return Stamp{postgresDomain, first, number}, nil
		case mark == ':' && (len(before) >= len("3e11fa47-71ca-11e1-9e33-c80aa9429562") || string(before) == publisherDomain):
			return stamp.in(before), nil
		case mark == '-' && numbered && bytes.Count(rest, []byte("-")) == 1:
			return stamp.in(rest), nil
		case mark == '=' && numbered:
			const fileShift = 40
			return Stamp{ID: first<<fileShift + number, Position: first<<fileShift + number}.in(rest), nil
		}
	}
	return Stamp{}, sqlerr.Unsupported("the transaction id %q", id).
		WithDetail("Only the ids of PostgreSQL, MySQL and MariaDB tell a transaction that is sent again from a new one.")
}

func (s Stamp) in(domain []byte) Stamp {
	s.Domain = max(crc32.Checksum(domain, castagnoli), postgresDomain+1)
	return s
}

// cutNumber splits off the digits at the end of a text.
func cutNumber(text []byte) (head []byte, number uint64, ok bool) {
	start := len(text)
	for start > 0 && '0' <= text[start-1] && text[start-1] <= '9' {
		start--
	}
	if start == len(text) {
		return text, 0, false
	}
	number, err := strconv.ParseUint(string(text[start:]), 10, 64)
	return text[:start], number, err == nil
}

// previousCommit reads the first LSN of PostgreSQL's source.sequence, which is 0 if it is null or absent.
func previousCommit(sequence []byte) uint64 {
	first, _, _ := bytes.Cut(sequence, []byte(","))
	_, lsn, _ := cutNumber(bytes.TrimRight(first, `\"`))
	return lsn
}
