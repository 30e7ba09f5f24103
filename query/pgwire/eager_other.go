//go:build !unix

package pgwire

import (
	"io"
	"net"
)

func readerOf(_ *Server, socket net.Conn) io.Reader { return socket }
