// Package open checks that other programs read what tarn writes in open formats: pyarrow its Parquet and ORC segments, and
// pyiceberg the tables that it publishes. With TESTENV_LONG, Apache Spark reads both.
package open
