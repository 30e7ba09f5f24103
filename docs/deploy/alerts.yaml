# Prometheus alert rules for tarn. They expect the scrape job to be named tarn.
groups:
  - name: tarn
    rules:
      - alert: TarnDown
        expr: up{job="tarn"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "tarn at {{ $labels.instance }} does not answer."}
      - alert: TarnTableFailing
        expr: tarn_table_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.schema }}.{{ $labels.table }} is stopped, or its refreshes fail."
          description: tarn.sources and hologres.hg_dynamic_table_status give the reason.
      - alert: TarnPublishingFailing
        expr: tarn_publishing_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.schema }}.{{ $labels.table }} is not being published."
          description: tarn.sinks and tarn.published_tables give the reason.
      - alert: TarnTableStale
        expr: tarn_table_staleness_milliseconds > 2 * tarn_table_freshness_milliseconds + 60000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.schema }}.{{ $labels.table }} is well past its freshness."}
      - alert: TarnTablespaceFailing
        expr: tarn_tablespace_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Tablespace {{ $labels.tablespace }} fails, and new segments are filling the local disk."
          description: tarn.tablespaces gives the reason.
      - alert: TarnSourceDisconnected
        expr: tarn_source_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The topic {{ $labels.topic }} cannot be read."}
      - alert: TarnSourceStalled
        expr: tarn_source_stalled == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.schema }}.{{ $labels.table }} waits for its connector; tarn.sources says for what."}
      - alert: TarnSourceFallingBehind
        expr: tarn_source_lag_offsets > 10000 and deriv(tarn_source_lag_offsets[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The lag of {{ $labels.schema }}.{{ $labels.table }} keeps growing."}
      - alert: TarnReplicationFailing
        expr: tarn_replication_failing == 1 or tarn_replica_lag_milliseconds > 30000
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "tarn at {{ $labels.instance }} cannot ship commits, or keep up with them; tarn.replication says why."}
      - alert: TarnWriterSilent
        expr: tarn_writer_silence_milliseconds > 30000
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The replica at {{ $labels.instance }} hears nothing from its writer."}
      - alert: TarnMemoryPressed
        expr: tarn_memory_heap_bytes > 0.9 * tarn_memory_limit_bytes
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "tarn at {{ $labels.instance }} is at its memory limit."}
      - alert: TarnDiskFilling
        expr: tarn_disk_free_bytes < 0.1 * tarn_disk_size_bytes or predict_linear(tarn_disk_free_bytes[1h], 4 * 3600) < 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "The data directory's disk at {{ $labels.instance }} is nearly full, or will be in four hours."}
