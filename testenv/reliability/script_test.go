package reliability

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// command is a statement of a script, with the rows that it must return.
type command struct {
	probe
	line int
	// ending is how it is run:
	//
	//	;       once
	//	\watch  until it returns those rows
	//	\gexec  once, and then each of its rows as a statement that must return none
	ending string
}

// parseScript reads statements, each followed by a line that starts with "--> " for each of its rows.
func parseScript(text string) (commands []command) {
	var sql string
	for number, line := range strings.Split(text, "\n") {
		if want, isRow := strings.CutPrefix(line, "--> "); isRow {
			last := &commands[len(commands)-1]
			last.Want = append(last.Want, want)
		} else if !strings.HasPrefix(line, "--") {
			sql += line + "\n"
		}
		for _, ending := range []string{";", `\watch`, `\gexec`} {
			if whole, ends := strings.CutSuffix(sql, ending+"\n"); ends {
				commands, sql = append(commands, command{probe{SQL: strings.TrimSpace(whole)}, number + 1, ending}), ""
			}
		}
	}
	return commands
}

// source runs the script in a file, until a command fails.
func (c *client) source(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, next := range parseScript(string(text)) {
		if err := c.run(next); err != nil {
			return fmt.Errorf("%s:%d: %w", path, next.line, err)
		}
	}
	return nil
}

func (c *client) run(next command) error {
	switch next.ending {
	case `\watch`:
		var failure error
		err := eventually(func() error {
			got, err := c.query(next.SQL)
			if failure = err; err != nil {
				return nil
			}
			return next.compare(got)
		})
		return cmp.Or(failure, err)
	case `\gexec`:
		statements, err := c.query(next.SQL)
		if err == nil && len(statements) == 0 {
			err = wrongf("%s: there is nothing to run", next.SQL)
		}
		for _, sql := range statements {
			if err == nil {
				err = c.check(probe{SQL: sql})
			}
		}
		return err
	}
	return c.check(next.probe)
}
