package text

import (
	"math/bits"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("get_byte(bytea, int4) int4", function.Map2(func(s string, at int32) (int32, error) {
		if err := checkIndex(int64(at), len(s)); err != nil {
			return 0, err
		}
		return int32(s[at]), nil
	}))
	function.Register("get_bit(bytea, int8) int4", function.Map2(func(s string, at int64) (int32, error) {
		if err := checkIndex(at, 8*len(s)); err != nil {
			return 0, err
		}
		return int32(s[at/8] >> (at % 8) & 1), nil
	}))
	function.Register("set_byte(bytea, int4, int4) bytea", function.Append3(func(dst []byte, s string, at, value int32) ([]byte, error) {
		if err := checkIndex(int64(at), len(s)); err != nil {
			return dst, err
		}
		return append(append(append(dst, s[:at]...), byte(value)), s[at+1:]...), nil
	}))
	function.Register("set_bit(bytea, int8, int4) bytea", function.Append3(func(dst []byte, s string, at int64, value int32) ([]byte, error) {
		if err := checkIndex(at, 8*len(s)); err != nil {
			return dst, err
		}
		if value != 0 && value != 1 {
			return dst, sqlerr.New(sqlerr.InvalidParameterValue, "new bit must be 0 or 1")
		}
		changed := s[at/8]&^(1<<(at%8)) | byte(value)<<(at%8)
		return append(append(append(dst, s[:at/8]...), changed), s[at/8+1:]...), nil
	}))
	function.Register("bit_count(bytea) int8 total", function.Pure1(func(s string) (count int64) {
		for _, b := range []byte(s) {
			count += int64(bits.OnesCount8(b))
		}
		return count
	}))
}

func checkIndex(at int64, count int) error {
	if at < 0 || at >= int64(count) {
		return sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", at, count-1)
	}
	return nil
}
