version: "2"
run:
  build-tags:
    - compat
    - guides
    - karmada
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
    rules:
      # These names are deprecated for other programs only.
      - linters: [staticcheck]
        text: "SA1019: .*Only Tenure's own packages need this"
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - tenure.dev/tenure
