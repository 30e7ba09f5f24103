package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.yaml.in/yaml/v3"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/mirror/remote"
)

// Config holds a daemon's settings, which config.yaml describes. Start from DefaultConfig.
type Config struct {
	DataDir           string        `yaml:"data_dir"`
	Listen            string        `yaml:"listen"`
	HTTP              string        `yaml:"http"`
	HTTPHosts         Addresses     `yaml:"http_hosts"`
	Flight            string        `yaml:"flight"`
	Brokers           Addresses     `yaml:"brokers"`
	EmbeddedKafka     string        `yaml:"embedded_kafka"`
	MemoryLimit       ByteSize      `yaml:"memory_limit"`
	CacheSize         ByteSize      `yaml:"cache_size"`
	TablespaceTimeout time.Duration `yaml:"tablespace_timeout"`
	Init              string        `yaml:"init"`
	MaxConnections    int           `yaml:"max_connections"`
	LoginTimeout      time.Duration `yaml:"login_timeout"`
	TLSCert           string        `yaml:"tls_cert"`
	TLSKey            string        `yaml:"tls_key"`
	AllowPlaintext    bool          `yaml:"allow_plaintext"`
	SlowStatement     time.Duration `yaml:"slow_statement"`
	LogLevel          string        `yaml:"log_level"`
	LogFormat         string        `yaml:"log_format"`
	Pprof             bool          `yaml:"pprof"`

	Kafka          changelog.Security `yaml:",inline"`
	SchemaRegistry SchemaRegistry     `yaml:",inline"`
	Sharing        Sharing            `yaml:",inline"`

	// Password is that of the user tarn. If it is empty, one is made and kept in DataDir.
	Password string `yaml:"-"`
	// Logger, if not nil, is used in place of LogLevel and LogFormat.
	Logger *zap.Logger `yaml:"-"`
	// FS and Shrink are for tests, and are those of mirror.Options. FS holds the data directory and the folders of backups,
	// but not temporary files or the embedded broker's. Shrink also divides the least MemoryLimit.
	FS     vfs.FS `yaml:"-"`
	Shrink int    `yaml:"-"`
}

func (c Config) cache() remote.Options {
	return remote.Options{Bytes: int64(c.CacheSize), Wait: c.TablespaceTimeout}
}

func (c Config) disk() vfs.FS { return cmp.Or(c.FS, vfs.Default) }

const (
	defaultConfigFile = "config.yaml"
	minMemoryLimit    = 64 << 20
	minCacheSize      = 16 << 20
)

// DefaultConfig returns the settings that apply when none is given.
func DefaultConfig() Config {
	return Config{
		DataDir: "./tarn-data", Listen: "127.0.0.1:5439", HTTP: "127.0.0.1:8439", HTTPHosts: Addresses{}, Brokers: Addresses{},
		MemoryLimit: 4 << 30, CacheSize: remote.DefaultBytes, TablespaceTimeout: remote.DefaultWait, MaxConnections: 1000, LoginTimeout: time.Minute,
		SlowStatement: time.Second, LogLevel: "info", LogFormat: "console", Sharing: defaultSharing(),
	}
}

// settings returns a flag for each setting, which writes to c.
func (c *Config) settings() *pflag.FlagSet {
	flags := pflag.NewFlagSet("tarn", pflag.ContinueOnError)
	flags.StringVar(&c.DataDir, "data-dir", c.DataDir, "the `directory` that holds the tables")
	flags.StringVar(&c.Listen, "listen", c.Listen, "the `address` for PostgreSQL clients")
	flags.StringVar(&c.HTTP, "http", c.HTTP, "the `address` for the web console, /healthz, /readyz and /metrics")
	flags.Var(&c.HTTPHosts, "http-hosts", "other names by which that address is reached without TLS")
	flags.StringVar(&c.Flight, "flight", c.Flight, "serve Arrow Flight SQL clients on this `address`")
	flags.Var(&c.Brokers, "brokers", "the Kafka brokers, such as a:9092,b:9092")
	flags.StringVar(&c.EmbeddedKafka, "embedded-kafka", c.EmbeddedKafka, "run a trial broker on this loopback `address`")
	addKafkaFlags(flags, &c.Kafka)
	c.SchemaRegistry.addFlags(flags)
	c.Sharing.addFlags(flags)
	flags.Var(&c.MemoryLimit, "memory-limit", "the memory to stay within")
	flags.Var(&c.CacheSize, "cache-size", "the disk to spend on what is read from tablespaces")
	flags.DurationVar(&c.TablespaceTimeout, "tablespace-timeout", c.TablespaceTimeout, "how long a query waits for a tablespace that fails")
	flags.StringVar(&c.Init, "init", c.Init, "a SQL `file` whose statements each run once, before clients are served")
	flags.IntVar(&c.MaxConnections, "max-connections", c.MaxConnections, "how many clients may be connected at once")
	flags.DurationVar(&c.LoginTimeout, "login-timeout", c.LoginTimeout, "how long a client may take to log in")
	flags.StringVar(&c.TLSCert, "tls-cert", c.TLSCert, "a PEM `file` with the certificate chain for every port")
	flags.StringVar(&c.TLSKey, "tls-key", c.TLSKey, "a PEM `file` with the certificate's key")
	flags.BoolVar(&c.AllowPlaintext, "allow-plaintext", c.AllowPlaintext, "serve clients beyond loopback without TLS")
	flags.DurationVar(&c.SlowStatement, "slow-statement", c.SlowStatement, "log the statements that take this long; 0 logs none")
	flags.StringVar(&c.LogLevel, "log-level", c.LogLevel, "the least `level` to log: debug, info, warn or error")
	flags.StringVar(&c.LogFormat, "log-format", c.LogFormat, "the log's `format`: console or json")
	flags.BoolVar(&c.Pprof, "pprof", c.Pprof, "serve Go's profiles to superusers under /debug/pprof/")
	return flags
}

// Flags returns the command-line flags that LoadConfig reads: one for each setting, and --config.
func Flags() *pflag.FlagSet {
	defaults := DefaultConfig()
	flags := defaults.settings()
	flags.String("config", defaultConfigFile, "the settings `file`")
	return flags
}

// LoadConfig returns the defaults, overridden by the file, then by TARN_* variables, and then by those of
// the parsed flags that were given.
func LoadConfig(flags *pflag.FlagSet, getenv func(string) string) (Config, error) {
	fromEnvironment := func(name string) (value, origin string) {
		variable := "TARN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if value = getenv(variable); value == "" {
			return "", ""
		}
		return value, variable
	}
	fromFlags := func(name string) (value, origin string) {
		if !flags.Changed(name) {
			return "", ""
		}
		return flags.Lookup(name).Value.String(), "--" + name
	}

	c := DefaultConfig()
	c.Password, _ = fromEnvironment("password")
	c.Kafka.Password, _ = fromEnvironment("kafka-password")
	c.SchemaRegistry.Password, _ = fromEnvironment("schema-registry-password")
	c.Sharing.Key, _ = fromEnvironment("shared-key")
	c.Sharing.AccessKey, _ = fromEnvironment("shared-access-key-id")
	c.Sharing.SecretKey, _ = fromEnvironment("shared-secret-access-key")
	path, origin := fromFlags("config")
	if origin == "" {
		path, _ = fromEnvironment("config")
	}
	if err := c.readFile(path); err != nil {
		return c, err
	}
	if err := errors.Join(c.override(fromEnvironment), c.override(fromFlags)); err != nil {
		return c, err
	}
	return c, c.validate()
}

// readFile reads the named file, or with no name the default one if it exists.
func (c *Config) readFile(path string) error {
	optional := path == ""
	if optional {
		path = defaultConfigFile
	}
	file, err := os.Open(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read settings: %w", err)
	}
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if err := decoder.Decode(c); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// override applies one layer of settings. A layer that says where Kafka is replaces what lower ones said.
func (c *Config) override(lookup func(name string) (value, origin string)) error {
	settings := c.settings()
	brokers, _ := lookup("brokers")
	if embedded, _ := lookup("embedded-kafka"); brokers != "" || embedded != "" {
		c.Brokers, c.EmbeddedKafka = nil, ""
	}
	var errs []error
	settings.VisitAll(func(setting *pflag.Flag) {
		if value, origin := lookup(setting.Name); origin != "" {
			if err := setting.Value.Set(value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", origin, err))
			}
		}
	})
	return errors.Join(errs...)
}

func (c *Config) validate() error {
	switch {
	case c.DataDir == "" || c.Listen == "" || c.HTTP == "":
		return errors.New("data_dir, listen and http cannot be empty")
	case len(c.Brokers) > 0 && c.EmbeddedKafka != "":
		return errors.New("give brokers or embedded_kafka, not both")
	case c.Kafka != changelog.Security{} && c.EmbeddedKafka != "":
		return errors.New("embedded_kafka takes no TLS or SASL")
	case c.MemoryLimit < minMemoryLimit/ByteSize(max(c.Shrink, 1)):
		return fmt.Errorf("memory_limit is %s, and must be at least 64MiB", humanize.IBytes(uint64(c.MemoryLimit)))
	case c.CacheSize < minCacheSize:
		return fmt.Errorf("cache_size is %s, and must be at least 16MiB", humanize.IBytes(uint64(c.CacheSize)))
	case c.TablespaceTimeout <= 0:
		return fmt.Errorf("tablespace_timeout is %s, and must be positive", c.TablespaceTimeout)
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("give both tls_cert and tls_key, or neither")
	case c.LoginTimeout <= 0:
		return fmt.Errorf("login_timeout is %s, and must be positive", c.LoginTimeout)
	case c.MaxConnections < 1:
		return fmt.Errorf("max_connections is %d, and must be at least 1", c.MaxConnections)
	}
	return errors.Join(c.Kafka.Check(), c.checkSharing())
}

// ByteSize is a number of bytes, written like 512MiB or 4GB.
type ByteSize int64

// Set parses a size.
func (s *ByteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 512MiB or 4GiB", text)
	}
	*s = ByteSize(n)
	return nil
}

// UnmarshalText parses a size.
func (s *ByteSize) UnmarshalText(text []byte) error { return s.Set(string(text)) }

// String spells the size exactly, in the largest unit that divides it.
func (s *ByteSize) String() string {
	n, units := int64(*s), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for n != 0 && n%1024 == 0 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return fmt.Sprint(n, units[0])
}

// Type names the value in a flag's help.
func (*ByteSize) Type() string { return "size" }

// Addresses is a list of host:port addresses, written with commas between them.
type Addresses []string

// Set parses a list.
func (a *Addresses) Set(text string) error {
	*a = strings.Fields(strings.ReplaceAll(text, ",", " "))
	return nil
}

// UnmarshalText parses a list.
func (a *Addresses) UnmarshalText(text []byte) error { return a.Set(string(text)) }

func (a *Addresses) String() string { return strings.Join(*a, ",") }

// Type names the value in a flag's help.
func (*Addresses) Type() string { return "addresses" }
