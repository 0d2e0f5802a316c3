version: "2"
linters:
  default: standard
  enable: [copyloopvar, durationcheck, errorlint, exhaustive, misspell, nilerr, nolintlint, revive, unconvert, wastedassign]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [exhaustive] # Only a switch on a value.Layout must have every case.
        text: 'of type ([^v]|v[^a]|value\.[^L])'
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
