package pgwire

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/settings"
)

// The codes that a connection's first packet has in place of a protocol version.
const (
	cancelRequest = 1234<<16 | 5678
	sslRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

const (
	// maxLoginMessage bounds what a client may send before it has logged in.
	maxLoginMessage = 10000
	scramMechanism  = "SCRAM-SHA-256"
)

// login takes a connection from its first packet to its first ReadyForQuery.
func (c *conn) login() error {
	parameters, err := c.readStartup()
	if err != nil {
		return err
	}
	user, database := parameters["user"], parameters["database"]
	if user == "" {
		return sqlerr.New(sqlerr.InvalidAuthorization, "no user name specified in startup packet")
	}
	if err := c.checkEncrypted(); err != nil {
		return err
	}
	if err := c.authenticate(user); err != nil {
		return err
	}
	if database != "" && database != settings.Database {
		return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", database).
			WithHint("The database is named %q.", settings.Database)
	}
	if parameters, err = startupSettings(parameters); err != nil {
		return err
	}
	rand.Read(c.secret[:])
	if err := c.server.admit(c, user, parameters); err != nil {
		return err
	}
	c.reportSettings()
	c.send(&pgproto3.BackendKeyData{ProcessID: c.session.ID(), SecretKey: c.secret[:]})
	return nil
}

// readStartup settles encryption and returns the parameters of the startup packet. After a cancel request
// it returns io.EOF.
func (c *conn) readStartup() (map[string]string, error) {
	var answered []uint32
	if direct, err := c.startDirectTLS(); err != nil {
		return nil, err
	} else if direct {
		answered = []uint32{sslRequest, gssRequest}
	}
	for {
		packet, err := c.in.packet(maxLoginMessage)
		if err != nil {
			return nil, err
		}
		if len(packet) < 4 {
			return nil, violation("invalid length of startup packet")
		}
		code, rest := binary.BigEndian.Uint32(packet), packet[4:]
		switch {
		case code == cancelRequest:
			if len(rest) > 4 {
				c.server.cancel(binary.BigEndian.Uint32(rest), rest[4:])
			}
			return nil, io.EOF
		case code == sslRequest && c.server.options.TLS != nil && !slices.Contains(answered, code):
			answered = append(answered, sslRequest, gssRequest)
			if err := c.startTLS(); err != nil {
				return nil, err
			}
		case (code == sslRequest || code == gssRequest) && !slices.Contains(answered, code):
			answered = append(answered, code)
			c.out = append(c.out, 'N')
			if err := c.flush(); err != nil {
				return nil, err
			}
		case code>>16 != 3:
			return nil, sqlerr.New(sqlerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.0", code>>16, code&0xffff)
		default:
			return c.negotiate(code, string(rest))
		}
	}
}

// negotiate reads the name and value pairs of a startup packet, and tells a client that asks for a later
// protocol or for extensions that it gets plain 3.0.
func (c *conn) negotiate(version uint32, pairs string) (map[string]string, error) {
	words := strings.Split(pairs, "\x00")
	end := len(words) - 2
	if end < 0 || end%2 != 0 || words[end] != "" || words[end+1] != "" {
		return nil, violation("invalid startup packet layout: expected terminator as last byte")
	}
	parameters := map[string]string{}
	var extensions []string
	for pair := range slices.Chunk(words[:end], 2) {
		if strings.HasPrefix(pair[0], "_pq_.") {
			extensions = append(extensions, pair[0])
		} else {
			parameters[pair[0]] = pair[1]
		}
	}
	if version != pgproto3.ProtocolVersion30 || extensions != nil {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	return parameters, nil
}

// startupSettings returns the settings in a startup packet: those among its options, and over them those
// that it names itself.
func startupSettings(parameters map[string]string) (map[string]string, error) {
	values := map[string]string{}
	for words := splitOptions(parameters["options"]); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-c" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		name, value, found := strings.Cut(word, "=")
		if !found || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", word).
				WithHint("Write each option as -c name=value.")
		}
		values[strings.ToLower(strings.ReplaceAll(name[2:], "-", "_"))] = value
	}
	for name, value := range parameters {
		switch name {
		case "user", "database", "options":
		case "replication":
			if on, known := settings.ParseBool(value); on || !known {
				return nil, sqlerr.Unsupported("a replication connection")
			}
		default:
			values[strings.ToLower(name)] = value
		}
	}
	return values, nil
}

// splitOptions splits at the white space that no backslash precedes.
func splitOptions(options string) []string {
	var words []string
	var word []byte
	for i := 0; i <= len(options); i++ {
		switch {
		case i == len(options) || strings.IndexByte(" \t\r\n", options[i]) >= 0:
			if len(word) > 0 {
				words, word = append(words, string(word)), word[:0]
			}
		case options[i] == '\\' && i+1 < len(options):
			i++
			fallthrough
		default:
			word = append(word, options[i])
		}
	}
	return words
}

// authenticate runs a SCRAM exchange. An unknown user goes through all of it, and fails as a wrong password does.
func (c *conn) authenticate(user string) error {
	known := c.server.engine.Secret(user)
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return known.StoredCredentials, nil })
	if err != nil {
		return err
	}
	conversation := verifier.NewConversation()
	var first pgproto3.SASLInitialResponse
	if err := c.challenge(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{scramMechanism}}, &first); err != nil {
		return err
	}
	if first.AuthMechanism != scramMechanism {
		return violation("client selected an invalid SASL authentication mechanism")
	}
	reply, err := conversation.Step(string(first.Data))
	if err != nil {
		return violation("malformed SCRAM message")
	}
	var final pgproto3.SASLResponse
	if err := c.challenge(&pgproto3.AuthenticationSASLContinue{Data: []byte(reply)}, &final); err != nil {
		return err
	}
	if reply, err = conversation.Step(string(final.Data)); err != nil || !conversation.Valid() {
		return query.ErrPassword(user)
	}
	c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(reply)})
	c.send(&pgproto3.AuthenticationOk{})
	return nil
}

func (c *conn) challenge(request pgproto3.BackendMessage, response pgproto3.FrontendMessage) error {
	c.send(request)
	if err := c.flush(); err != nil {
		return err
	}
	kind, body, err := c.in.message(maxLoginMessage)
	switch {
	case err != nil:
		return err
	case kind == 'X':
		return io.EOF
	case kind != 'p':
		return violation("expected SASL response, got message type %d", kind)
	}
	return decode(response, body)
}

// isRefusal tells an error that the client should hear of from a failure of the socket.
func isRefusal(err error) bool {
	_, ok := errors.AsType[*sqlerr.Error](err)
	return ok
}
