package pgwire

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
)

// extendedMessages is where a connection decodes the messages that it gets most often.
type extendedMessages struct {
	bind     pgproto3.Bind
	describe pgproto3.Describe
	execute  pgproto3.Execute
}

// extended handles one message of the extended query protocol.
func (c *conn) extended(kind byte, body []byte) error {
	c.sql = ""
	switch kind {
	case 'P':
		return c.parse(body)
	case 'B':
		return c.bind(body)
	case 'D':
		return c.describe(body)
	case 'E':
		return c.execute(body)
	case 'C':
		return c.close(body)
	}
	c.lose(violation("invalid frontend message type %d", kind))
	return c.lost
}

func (c *conn) parse(body []byte) error {
	var message pgproto3.Parse
	if err := decode(&message, body); err != nil {
		return err
	}
	declared := make([]types.Type, len(message.ParameterOIDs))
	for i, oid := range message.ParameterOIDs {
		var known bool
		if declared[i], known = types.ByOID(oid); !known && oid != 0 {
			return sqlerr.Unsupported("the type with OID %d, given for parameter $%d,", oid, i+1)
		}
	}
	c.sql = message.Query
	if err := c.session.Prepare(message.Name, message.Query, declared); err != nil {
		return err
	}
	c.sendEmpty('1')
	return nil
}

func (c *conn) bind(body []byte) error {
	message := &c.messages.bind
	defer func() { message.Parameters = nil }()
	if err := decode(message, body); err != nil {
		return err
	}
	prepared, err := c.session.Prepared(message.PreparedStatement)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkBind(message, prepared), c.session.Admit(prepared)); err != nil {
		return err
	}
	params := make([]*column.Vector, len(prepared.Params))
	for i, t := range prepared.Params {
		if err := memory.Admit(appetite(t)*len(message.Parameters[i]), "a parameter"); err != nil {
			return err
		}
		params[i] = column.New(t)
		switch value := message.Parameters[i]; {
		case value == nil:
			params[i].AppendNull()
		case formatOf(message.ParameterFormatCodes, i) == pgproto3.BinaryFormat:
			err = codec.ParseBinary(params[i], value)
		default:
			err = c.session.ParseText(params[i], string(value))
		}
		if err != nil {
			return sqlerr.From(err).WithWhere("%s parameter $%d", portalName(message.DestinationPortal), i+1)
		}
	}
	if err := c.session.Bind(message.DestinationPortal, prepared, params, message.ResultFormatCodes); err != nil {
		return err
	}
	c.sendEmpty('2')
	return nil
}

// appetite returns how many times its size a parameter may take to read.
func appetite(t types.Type) int {
	if t.IsArray {
		return 12
	}
	return 2
}

func checkBind(message *pgproto3.Bind, prepared *query.Prepared) error {
	values, formats, results := len(message.Parameters), len(message.ParameterFormatCodes), len(message.ResultFormatCodes)
	switch {
	case formats > 1 && formats != values:
		return violation("bind message has %d parameter formats but %d parameters", formats, values)
	case values != len(prepared.Params):
		return violation("bind message supplies %d parameters, but prepared statement %q requires %d",
			values, message.PreparedStatement, len(prepared.Params))
	case results > 1 && prepared.Fields != nil && results != len(prepared.Fields):
		return violation("bind message has %d result formats but query has %d columns", results, len(prepared.Fields))
	}
	for _, codes := range [][]int16{message.ParameterFormatCodes, message.ResultFormatCodes} {
		if i := slices.IndexFunc(codes, func(code int16) bool { return code&^1 != 0 }); i >= 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", codes[i])
		}
	}
	return nil
}

// formatOf returns the format of value i: no codes mean text, and one code is for every value.
func formatOf(codes []int16, i int) int16 {
	if len(codes) == 0 {
		return pgproto3.TextFormat
	}
	return codes[min(i, len(codes)-1)]
}

func portalName(name string) string {
	if name == "" {
		return "unnamed portal"
	}
	return fmt.Sprintf("portal %q", name)
}

func (c *conn) describe(body []byte) error {
	message := &c.messages.describe
	if err := decode(message, body); err != nil {
		return err
	}
	switch message.ObjectType {
	case 'S':
		prepared, err := c.session.Prepared(message.Name)
		if err == nil && prepared.Fields != nil {
			err = c.session.Admit(prepared)
		}
		if err != nil {
			return err
		}
		oids := make([]uint32, len(prepared.Params))
		for i, t := range prepared.Params {
			oids[i] = t.OID()
		}
		c.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
		c.describeRows(prepared.Fields, nil)
	case 'P':
		portal, err := c.session.Portal(message.Name)
		if err != nil {
			return err
		}
		c.describeRows(portal.Fields, portal.Formats)
	default:
		return violation("invalid DESCRIBE message subtype %d", message.ObjectType)
	}
	return nil
}

func (c *conn) execute(body []byte) error {
	message := &c.messages.execute
	if err := decode(message, body); err != nil {
		return err
	}
	portal, err := c.session.Portal(message.Portal)
	if err != nil {
		return err
	}
	c.sql = portal.SQL
	c.rows.reset(portal.Fields, portal.Formats, c.session.TextEncoder)
	suspended, err := c.session.Execute(portal, int64(int32(message.MaxRows)))
	if suspended {
		c.sendEmpty('s')
	}
	return err
}

// SyncFollows reports whether the message after the running Execute is a Sync.
func (c *conn) SyncFollows() bool { return c.in.nextIsSync() }

func (c *conn) close(body []byte) error {
	var message pgproto3.Close
	if err := decode(&message, body); err != nil {
		return err
	}
	switch message.ObjectType {
	case 'S':
		c.session.ClosePrepared(message.Name)
	case 'P':
		c.session.ClosePortal(message.Name)
	default:
		return violation("invalid CLOSE message subtype %d", message.ObjectType)
	}
	c.sendEmpty('3')
	return nil
}
