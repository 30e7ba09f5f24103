# Every setting of `tarn serve`, at its default. The file is optional.
#
# A flag (--data-dir) beats a variable (TARN_DATA_DIR), which beats this file (data_dir).
# The password is never in this file: it is TARN_PASSWORD, or else tarn makes one at first
# start and keeps it in <data_dir>/password.

# Where tables are kept. One daemon uses a directory at a time.
data_dir: ./tarn-data

# Where PostgreSQL clients connect.
listen: 127.0.0.1:5439

# Where /healthz, /readyz and /metrics are served, with no login.
http: 127.0.0.1:8439

# An address, such as 127.0.0.1:32010, on which to serve Arrow Flight SQL clients.
flight: ""

# The Kafka brokers that source tables read from, such as [a:9092, b:9092].
brokers: []

# A loopback address, such as 127.0.0.1:9092, on which to run a trial broker in place of brokers.
embedded_kafka: ""

# The memory to stay within, not counting mapped files. Large queries spill to disk.
memory_limit: 4GiB

# A SQL file to run before clients are served. Each statement runs once per data directory.
init: ""

# How many clients may be connected at once.
max_connections: 1000

# How long a client may take from connecting to being logged in.
login_timeout: 1m

# A PEM file with the certificate chain for every port. It is read again when it changes.
tls_cert: ""

# A PEM file with the certificate's key.
tls_key: ""

# Whether to serve clients beyond loopback without TLS.
allow_plaintext: false

# Statements that take this long are logged. 0s logs none.
slow_statement: 1s

# debug, info, warn or error.
log_level: info

# console or json. The log goes to standard error.
log_format: console

# Whether to serve Go's profiles under /debug/pprof/ on the HTTP address, with no login.
pprof: false
