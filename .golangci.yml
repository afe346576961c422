version: "2"
linters:
  default: standard
  # make lint runs go vet itself.
  disable: [govet]
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        # Messages to a terminal or a buffer have nobody to report their failure to.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    rules:
      # A deferred Close only releases. What was written is closed, and checked, before that.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)$'
formatters:
  enable:
    - gci
    - gofmt
    - goimports
  settings:
    gci:
      sections: [standard, default, localmodule]
    goimports:
      local-prefixes: [github.com/tfrepro/tfrepro]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
