version: "2"
run:
  build-tags:
    - chart
    - compat
    - guides
    - karmada
    - tokens
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        rules:
          files: ["${config-path}/rules/**"]
          deny:
            - {pkg: tenure.dev/tenure/engine, desc: imports run one way}
            - {pkg: tenure.dev/tenure/controller, desc: imports run one way}
        engine:
          files: ["${config-path}/engine/**", "!$test"]
          deny:
            - {pkg: tenure.dev/tenure/controller, desc: imports run one way}
        core:
          files:
            - "${config-path}/engine/**"
            - "${config-path}/controller/**"
            - "!${config-path}/controller/karmada/**"
            - "!${config-path}/engine/{audit,beside,handover}/**"
            - "!$test"
          deny:
            - {pkg: tenure.dev/tenure/controller/karmada, desc: the core does not know what works with Karmada}
            - {pkg: tenure.dev/tenure/engine/audit, desc: the core does not know what works with Karmada}
            - {pkg: tenure.dev/tenure/engine/beside, desc: the core does not know what works with Karmada}
            - {pkg: tenure.dev/tenure/engine/handover, desc: the core does not know what works with Karmada}
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - tenure.dev/tenure
