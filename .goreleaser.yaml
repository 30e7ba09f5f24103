version: 2
project_name: tarn

builds:
  - env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/tarndb/tarn/daemon/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [LICENSE, README.md, config.yaml, docs]

checksum:
  name_template: checksums.txt
