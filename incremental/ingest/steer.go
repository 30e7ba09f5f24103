package ingest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/incremental/deadletter"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// The options that say how a topic is followed, whatever its format.
const (
	transactionTopicOption = format.TransactionTopicOption
	groupOption            = "consumer_group"
	heartbeatOption        = "heartbeat_topic"
	heartbeatTimeoutOption = "heartbeat_timeout"

	defaultHeartbeatTimeout = time.Minute
)

var followingOptions = []string{
	transactionTopicOption, deadletter.Option, groupOption, heartbeatOption, heartbeatTimeoutOption,
	parse.SkipOption, parse.SkipTransactionOption,
}

// formatsWithTransactions are those whose records say which transaction they belong to.
var formatsWithTransactions = []string{"debezium", "tarn"}

func invalidOption(table *catalog.Table, option string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %q: %q", option, table.Options[option])
}

func checkFollowingOptions(table *catalog.Table) error {
	has := func(option string) bool {
		_, given := table.Options[option]
		return given
	}
	for _, option := range []string{transactionTopicOption, heartbeatOption} {
		if err := changelog.CheckTopicName(option, table.Options[option]); has(option) && err != nil {
			return err
		}
	}
	for option, needed := range map[string]string{heartbeatTimeoutOption: heartbeatOption, parse.SkipTransactionOption: transactionTopicOption} {
		if has(option) && !has(needed) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "option %q needs the option %q", option, needed)
		}
	}
	const longestGroup = 255
	_, placesAreValid := parsePlaces(table.Options[parse.SkipOption])
	switch onError, name := table.Options[deadletter.Option], strings.ToLower(table.Options[changelog.FormatOption]); {
	case has(deadletter.Option) && onError != deadletter.Stop && onError != deadletter.Keep:
		return invalidOption(table, deadletter.Option).WithHint("The choices are %s and %s.", deadletter.Stop, deadletter.Keep)
	case has(transactionTopicOption) && !slices.Contains(formatsWithTransactions, name):
		return sqlerr.Unsupported("the option %s with the format %q", transactionTopicOption, name).WithDetail("Its records do not say which transaction they belong to.")
	case has(transactionTopicOption) && strings.ContainsAny(table.Options[format.SourceTableOption], ",*?["):
		return sqlerr.Unsupported("the option %s with a %s that can name several tables", transactionTopicOption, format.SourceTableOption)
	case table.Options[transactionTopicOption] == table.Options[changelog.TopicOption]:
		return invalidOption(table, transactionTopicOption).WithDetail("That is the table's own topic.")
	case len(table.Options[groupOption]) > longestGroup:
		return invalidOption(table, groupOption).WithHint("A group's name has at most %d bytes.", longestGroup)
	case !placesAreValid:
		return invalidOption(table, parse.SkipOption).WithHint("Give partition:offset pairs, such as '3:9120'.")
	}
	_, err := heartbeatTimeout(table)
	return err
}

func heartbeatTimeout(table *catalog.Table) (time.Duration, error) {
	text, given := table.Options[heartbeatTimeoutOption]
	if !given {
		return defaultHeartbeatTimeout, nil
	}
	const mostDays = 366
	interval, err := datetime.ParseInterval(text)
	timeout := time.Duration(interval.Days)*24*time.Hour + time.Duration(interval.Micros)*time.Microsecond
	if err != nil || interval.Months != 0 || interval.Days > mostDays || timeout <= 0 {
		return 0, invalidOption(table, heartbeatTimeoutOption).WithHint("Give an interval, such as '30 seconds'.")
	}
	return timeout, nil
}

// parsePlaces reads partition:offset pairs with commas between them.
func parsePlaces(text string) (places []changelog.Place, ok bool) {
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		left, right, _ := strings.Cut(pair, ":")
		partition, partitionErr := strconv.ParseUint(left, 10, 31)
		offset, offsetErr := strconv.ParseUint(right, 10, 63)
		if partitionErr != nil || offsetErr != nil {
			return nil, false
		}
		places = append(places, changelog.Place{Partition: int32(partition), Offset: int64(offset)})
	}
	return places, true
}

// settleSkips adds the records that a statement skips to those of earlier statements that are not yet passed.
func settleSkips(table, old *catalog.Table, position changelog.Position) error {
	text, given := table.Options[parse.SkipOption]
	if !given || old == nil || text == old.Options[parse.SkipOption] {
		return nil
	}
	isPassed := func(p changelog.Place) bool { return p.Offset < position.Next(int(p.Partition)) }
	places, _ := parsePlaces(text)
	if i := slices.IndexFunc(places, isPassed); i >= 0 {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s is already past partition %d offset %d", table.Name, places[i].Partition, places[i].Offset)
	}
	earlier, _ := parsePlaces(old.Options[parse.SkipOption])
	var pairs []string
	for _, p := range append(slices.DeleteFunc(earlier, isPassed), places...) {
		pairs = append(pairs, fmt.Sprintf("%d:%d", p.Partition, p.Offset))
	}
	table.Options[parse.SkipOption] = strings.Join(pairs, ",")
	return nil
}
