package daemon

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tarndb/tarn/changelog"
)

func addKafkaFlags(flags *pflag.FlagSet, s *changelog.Security) {
	flags.BoolVar(&s.TLS, "kafka-tls", s.TLS, "reach the brokers over TLS")
	flags.StringVar(&s.CAFile, "kafka-tls-ca", s.CAFile, "a PEM `file` with the authorities that sign the brokers' certificates")
	flags.StringVar(&s.CertFile, "kafka-tls-cert", s.CertFile, "a PEM `file` with the certificate to show the brokers")
	flags.StringVar(&s.KeyFile, "kafka-tls-key", s.KeyFile, "a PEM `file` with that certificate's key")
	flags.StringVar(&s.SASL, "kafka-sasl", s.SASL, "the `mechanism` of login: plain, scram-sha-256, scram-sha-512 or oauthbearer")
	flags.StringVar(&s.User, "kafka-user", s.User, "the `name` to log in to the brokers with")
	flags.StringVar(&s.PasswordFile, "kafka-password-file", s.PasswordFile, "a `file` with the password or token, in place of TARN_KAFKA_PASSWORD")
	flags.StringVar(&s.TokenURL, "kafka-token-url", s.TokenURL, "the `URL` that issues tokens for oauthbearer")
	flags.StringVar(&s.Scope, "kafka-token-scope", s.Scope, "the `scope` to ask tokens for")
}

// KafkaFlags returns those of Flags that say how to reach Kafka, for a command that needs no other.
func KafkaFlags() *pflag.FlagSet { return flagsStarting("config", "brokers", "kafka-") }

func flagsStarting(prefixes ...string) *pflag.FlagSet {
	flags := pflag.NewFlagSet("tarn", pflag.ContinueOnError)
	Flags().VisitAll(func(flag *pflag.Flag) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(flag.Name, prefix) }) {
			flags.AddFlag(flag)
		}
	})
	return flags
}

// KafkaConfig returns the settings by which sources, sinks and publishers reach Kafka.
func (c *Config) KafkaConfig() changelog.Config {
	return changelog.Config{Brokers: c.Brokers, Security: c.Kafka}
}
