# Every setting of `tarn serve`, at its default. The file is optional.
#
# A flag (--data-dir) beats a variable (TARN_DATA_DIR), which beats this file (data_dir).
# The password is never in this file: it is TARN_PASSWORD, or else tarn makes one at first
# start and keeps it in <data_dir>/password.

# Where tables are kept. One daemon uses a directory at a time.
data_dir: ./tarn-data

# Where PostgreSQL clients connect.
listen: 127.0.0.1:5439

# Where the web console is served, and with no login /healthz, /readyz and /metrics.
http: 127.0.0.1:8439

# Other host names by which that address is reached without TLS, such as a proxy's.
http_hosts: []

# An address, such as 127.0.0.1:32010, on which to serve Arrow Flight SQL clients.
flight: ""

# The Kafka brokers that source tables read from, such as [a:9092, b:9092].
brokers: []

# A loopback address, such as 127.0.0.1:9092, on which to run a trial broker in place of brokers.
embedded_kafka: ""

# Whether to reach the brokers over TLS. Any of the next three settings implies it.
kafka_tls: false

# A PEM file with the authorities that sign the brokers' certificates, if not the system's.
kafka_tls_ca: ""

# A PEM file with the certificate to show the brokers.
kafka_tls_cert: ""

# A PEM file with that certificate's key.
kafka_tls_key: ""

# How to log in to the brokers: plain, scram-sha-256, scram-sha-512 or oauthbearer.
kafka_sasl: ""

# The name to log in with, or with kafka_token_url the client's id.
kafka_user: ""

# A file with the password, token or client's secret, in place of TARN_KAFKA_PASSWORD.
kafka_password_file: ""

# The URL that issues tokens for oauthbearer, by OAuth's client credentials grant.
kafka_token_url: ""

# The scope to ask tokens for.
kafka_token_scope: ""

# The URL of the schema registry for tables that name none. Only it is given the credentials below.
schema_registry: ""

# The user to log in there as. The password is TARN_SCHEMA_REGISTRY_PASSWORD.
schema_registry_user: ""

# A PEM file with the authorities to trust there, in place of the system's.
schema_registry_ca: ""

# A PEM file with a client certificate to show there.
schema_registry_cert: ""

# A PEM file with that certificate's key.
schema_registry_key: ""

# The folder or s3:// URL that a writer, its replicas and its workers share: see docs/scaling.md. It needs
# TARN_SHARED_KEY. S3 is reached with TARN_SHARED_ACCESS_KEY_ID and TARN_SHARED_SECRET_ACCESS_KEY, or else AWS's variables.
shared: ""

# The URL of its S3 service, if that is not AWS.
shared_endpoint: ""

# Its region.
shared_region: ""

# Whether to put its bucket in the path of requests.
shared_path_style: false

# Whether to reach it with the machine's or the container's role.
shared_instance_role: false

# A file with the key that seals what they exchange, in place of TARN_SHARED_KEY.
shared_key_file: ""

# What starts the names of their topics.
topic_prefix: tarn.

# Whether to be the writer that replicas follow. It takes over from any other.
ship: false

# Whether to be a read replica.
follow: false

# Whether to take over even though Kafka has lost commits that no checkpoint has.
accept_loss: false

# How often a writer puts a checkpoint in the shared location.
checkpoint_interval: 1m

# How long the writer keeps the files of this replica after it has gone silent.
lease: 5m

# The lag at which a replica's /readyz fails. 0s is never.
max_lag: 30s

# How long a serverless refresh waits while there is no worker, and how long a worker may be silent before its job goes to another.
worker_timeout: 10s

# The name by which the history of refreshes knows this worker. Empty is its host and process ID.
worker_name: ""

# The memory to stay within, not counting mapped files. Large queries spill to disk.
memory_limit: 4GiB

# The disk, in the data directory, to spend on what is read from tablespaces.
cache_size: 4GiB

# How long a query waits for a tablespace that fails or does not answer.
tablespace_timeout: 30s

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

# Whether to serve Go's profiles under /debug/pprof/ on the HTTP address, to superusers.
pprof: false
