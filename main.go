// Tarn turns change logs into fresh, indexed tables, and serves them to PostgreSQL clients.
package main

import (
	"os"

	"github.com/tarndb/tarn/daemon/cli"
)

func main() { os.Exit(cli.Main()) }
