version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    # Imports go one way: base, data, config and state, format, connect and table, task,
    # steps, run, app. Each area lists what it may import of this module. The task and the
    # steps know nothing of connect. Tests may import anything.
    depguard:
      rules:
        leaves:
          files: ["**/connector/*.go", "**/pipeline/*.go", "!$test"]
          list-mode: lax
          deny: &upward
            - pkg: example.com/garnish
              desc: imports go one way; see docs/architecture.md
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/internal/base/hidden$
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
        data:
          files: ["**/internal/data/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
            - example.com/garnish/internal/config
        state:
          files: ["**/internal/state/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
            - example.com/garnish/internal/state
        format:
          files: ["**/internal/format/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
            - example.com/garnish/internal/config
            - example.com/garnish/internal/state
            - example.com/garnish/internal/format
        connect:
          files: ["**/internal/connect/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
            - example.com/garnish/internal/config
            - example.com/garnish/internal/state
            - example.com/garnish/internal/format
            - example.com/garnish/internal/connect
        table:
          files: ["**/internal/table/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
            - example.com/garnish/internal/config
            - example.com/garnish/internal/state
            - example.com/garnish/internal/format
            - example.com/garnish/internal/table
        task:
          files: ["**/internal/task/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
            - example.com/garnish/internal/config
            - example.com/garnish/internal/state
            - example.com/garnish/internal/format
            - example.com/garnish/internal/table
            - example.com/garnish/internal/task
        steps:
          files: ["**/internal/steps/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
            - example.com/garnish/internal/config
            - example.com/garnish/internal/state
            - example.com/garnish/internal/format
            - example.com/garnish/internal/table
            - example.com/garnish/internal/task
            - example.com/garnish/internal/steps
            - example.com/garnish/step$
        run:
          files: ["**/internal/run/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/internal/base
            - example.com/garnish/internal/data
            - example.com/garnish/internal/config
            - example.com/garnish/internal/state
            - example.com/garnish/internal/format
            - example.com/garnish/internal/connect
            - example.com/garnish/internal/table
            - example.com/garnish/internal/task
            - example.com/garnish/internal/steps
            - example.com/garnish/internal/run
        app:
          files: ["**/internal/app/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/garnish/connector$
            - example.com/garnish/pipeline$
            - example.com/garnish/step$
            - example.com/garnish/internal/
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
    - goimports
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
