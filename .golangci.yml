version: "2"

run:
  tests: true
  build-tags: [integration]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point one way: daemon → incremental → query → mirror → internal, and incremental → changelog → internal.
    depguard:
      rules:
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: github.com/tarndb/tarn/mirror, desc: internal is the lowest layer }
            - { pkg: github.com/tarndb/tarn/changelog, desc: internal is the lowest layer }
            - { pkg: github.com/tarndb/tarn/query, desc: internal is the lowest layer }
            - { pkg: github.com/tarndb/tarn/incremental, desc: internal is the lowest layer }
            - { pkg: github.com/tarndb/tarn/daemon, desc: internal is the lowest layer }
        mirror:
          files: ["${base-path}/mirror/**", "!$test"]
          deny:
            - { pkg: github.com/tarndb/tarn/changelog, desc: mirror stands on internal alone }
            - { pkg: github.com/tarndb/tarn/query, desc: mirror stands on internal alone }
            - { pkg: github.com/tarndb/tarn/incremental, desc: mirror stands on internal alone }
            - { pkg: github.com/tarndb/tarn/daemon, desc: mirror stands on internal alone }
        changelog:
          files: ["${base-path}/changelog/**", "!$test"]
          deny:
            - { pkg: github.com/tarndb/tarn/mirror, desc: changelog stands on internal alone }
            - { pkg: github.com/tarndb/tarn/query, desc: changelog stands on internal alone }
            - { pkg: github.com/tarndb/tarn/incremental, desc: changelog stands on internal alone }
            - { pkg: github.com/tarndb/tarn/daemon, desc: changelog stands on internal alone }
        query:
          files: ["${base-path}/query/**", "!$test"]
          deny:
            - { pkg: github.com/tarndb/tarn/changelog, desc: query stands on mirror and internal }
            - { pkg: github.com/tarndb/tarn/incremental, desc: query declares the interface that incremental implements }
            - { pkg: github.com/tarndb/tarn/daemon, desc: query stands on mirror and internal }
        incremental:
          files: ["${base-path}/incremental/**", "!$test"]
          deny:
            - { pkg: github.com/tarndb/tarn/daemon, desc: daemon is the top layer }
        product:
          files: ["$all", "!$test", "!${base-path}/testenv/**"]
          deny:
            - { pkg: github.com/tarndb/tarn/testenv, desc: testenv is for tests }
            - { pkg: github.com/testcontainers, desc: containers are for tests }
    # pg_query_go holds both the tree's types, which tarn uses, and a cgo parser, so its functions are forbidden by name.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: '\.(Parse|ParseToJSON|ParsePlPgSqlToJSON|Scan|Deparse\w*|Normalize\w*|Fingerprint\w*|Split\w+|HashXXH3_64|IsUtilityStmt|Summary)$'
          pkg: '^github\.com/pganalyze/pg_query_go/v6$'
          msg: this needs cgo; call github.com/wasilibs/go-pgquery
    gocritic:
      disabled-checks: [ifElseChain, singleCaseSwitch]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,*testing.B,testing.TB,*rapid.T" }]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
