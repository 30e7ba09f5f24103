package cli

import (
	"errors"
	"os"
	"regexp"
	"strings"
)

// copyCommand is psql's \copy: a table, perhaps with columns, a file's name, bare or in quotes, and COPY's options.
var copyCommand = regexp.MustCompile(`(?is)^\\copy\s+(.+?)\s+from\s+('(?:[^']|'')*'|[^\s;']+)(.*?);?\s*$`)

// localCopy opens the file that a \copy reads, and returns the statement to send it with. With no options, the server tells
// the format from the file. Any other text has no file.
func localCopy(text string) (statement string, _ *os.File, _ error) {
	parts := copyCommand.FindStringSubmatch(text)
	if parts == nil && strings.HasPrefix(text, `\copy`) {
		return "", nil, errors.New(`this client's \copy is written \copy table [(columns)] FROM file [WITH (options)]`)
	} else if parts == nil {
		return "", nil, nil
	}
	table, path, options := parts[1], parts[2], strings.TrimSpace(parts[3])
	if path[0] == '\'' {
		path = strings.ReplaceAll(path[1:len(path)-1], "''", "'")
	}
	if options == "" || strings.HasPrefix(strings.ToLower(options), "where") {
		options = "(FORMAT auto) " + options
	}
	file, err := os.Open(path)
	return "COPY " + table + " FROM STDIN " + options, file, err
}
