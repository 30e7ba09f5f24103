package assign

import "time"

// Options says how to read the values of one column where a message has no schema to tell.
type Options struct {
	Decimal DecimalMode
	// TimeUnit is what a number in a time column counts, or 0 if that is not known.
	TimeUnit time.Duration
	Binary   BinaryMode
	// Zone is that of times that are written with none. Nil is UTC.
	Zone *time.Location
	// Connect says that JSON documents come as strings and dates as days, as Kafka Connect sends them.
	Connect bool
	// MySQL says that a date of zeros is NULL, and that a list of strings is a SET.
	MySQL bool
}

// DecimalMode is what a string in a numeric column holds.
type DecimalMode uint8

// The decimal modes. The zero value says that none was declared.
const (
	DecimalDigits DecimalMode = iota + 1 // the number written out
	DecimalBase64                        // the coefficient, at the column's scale, in two's complement
)

// BinaryMode is how a string holds bytes.
type BinaryMode uint8

// The binary modes. The zero value says that none was declared.
const (
	BinaryBase64 BinaryMode = iota + 1
	BinaryBase64URL
	BinaryHex
	BinaryLatin1 // a character for each byte
)

// The names of the options that set them.
const (
	DecimalModeOption = "decimal_mode"
	TimeUnitOption    = "time_unit"
	BinaryModeOption  = "binary_mode"
)
