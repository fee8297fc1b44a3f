version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
  - bidichk
  - bodyclose
  - copyloopvar
  - depguard
  - durationcheck
  - errname
  - errorlint
  - exptostd
  - forbidigo
  - gocheckcompilerdirectives
  - gocritic
  - gocyclo
  - godox
  - intrange
  - lll
  - loggercheck
  - makezero
  - misspell
  - modernize
  - nilnesserr
  - noctx
  - nolintlint
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  - usetesting
  - wastedassign
  settings:
    depguard:
      rules:
        api:
          list-mode: strict
          files: ["**/api/**", "!$test"]
          allow: [$gostd, k8s.io/apimachinery]
        core:
          list-mode: strict
          files: ["**/internal/memorycore/**", "!$test"]
          allow:
          - bufio$
          - bytes$
          - cmp$
          - container/
          - crypto/sha256$
          - encoding
          - errors$
          - fmt$
          - hash
          - io$
          - iter$
          - maps$
          - math$
          - math/big$
          - math/bits$
          - reflect$
          - regexp$
          - regexp/syntax$
          - slices$
          - sort$
          - strconv$
          - strings$
          - sync$
          - time$
          - unicode
          - github.com/blevesearch/
          - github.com/go-json-experiment/json
          - github.com/google/cel-go
          - github.com/goodsign/monday$
          - github.com/google/uuid$
          - github.com/mnemo-operator/mnemo/api/
          - github.com/mnemo-operator/mnemo/internal/memorycore/
          - github.com/prometheus/common/model$
          - github.com/santhosh-tekuri/jsonschema/
          - github.com/tiktoken-go/tokenizer
          - github.com/tphakala/simd/
          - golang.org/x/text/
          - k8s.io/apimachinery/pkg/api/equality$
          - k8s.io/apimachinery/pkg/api/meta$
          - k8s.io/apimachinery/pkg/apis/meta/v1$
          - k8s.io/apimachinery/pkg/util/sets$
          - k8s.io/apimachinery/pkg/util/validation
          - k8s.io/utils/ptr$
        # Imports go one way. Each folder below may use the API types, the core and what its rule allows, and no other
        # package of this module. docs/architecture.md draws the same map.
        storage:
          list-mode: lax
          files: ["**/internal/storage/**", "!$test"]
          deny: &module
          - {pkg: github.com/mnemo-operator/mnemo/, desc: "imports go one way; see the map in docs/architecture.md"}
          allow:
          - &api github.com/mnemo-operator/mnemo/api
          - &core github.com/mnemo-operator/mnemo/internal/memorycore
          - github.com/mnemo-operator/mnemo/internal/storage
        query:
          list-mode: lax
          files: ["**/internal/query/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/storage
          - github.com/mnemo-operator/mnemo/internal/query
        shape:
          list-mode: lax
          files: ["**/internal/shape/**", "!$test"]
          deny: *module
          allow: [*api, *core]
        hosted:
          list-mode: lax
          files: ["**/internal/hosted/**", "!$test"]
          deny: *module
          allow:
          - github.com/mnemo-operator/mnemo/internal/storage
          - github.com/mnemo-operator/mnemo/internal/query
        webhook:
          list-mode: lax
          files: ["**/internal/webhook/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/storage
          - github.com/mnemo-operator/mnemo/internal/query
          - github.com/mnemo-operator/mnemo/internal/webhook
        controller:
          list-mode: lax
          files: ["**/internal/controller/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/storage
          - github.com/mnemo-operator/mnemo/internal/query
          - github.com/mnemo-operator/mnemo/internal/controller
        dataapi:
          list-mode: lax
          files: ["**/internal/dataapi/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/storage
          - github.com/mnemo-operator/mnemo/internal/query
          - github.com/mnemo-operator/mnemo/internal/shape
          - github.com/mnemo-operator/mnemo/internal/hosted
          - github.com/mnemo-operator/mnemo/pkg/client
          - github.com/mnemo-operator/mnemo/internal/plugin/display
          - github.com/mnemo-operator/mnemo/internal/plugin/edit
          - github.com/mnemo-operator/mnemo/internal/mcp
          - github.com/mnemo-operator/mnemo/internal/dataapi
        manager:
          list-mode: lax
          files: ["**/internal/manager/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/storage
          - github.com/mnemo-operator/mnemo/internal/query
          - github.com/mnemo-operator/mnemo/internal/webhook
          - github.com/mnemo-operator/mnemo/internal/controller
          - github.com/mnemo-operator/mnemo/internal/dataapi
          - github.com/mnemo-operator/mnemo/internal/manager
        localcluster:
          list-mode: lax
          files: ["**/internal/localcluster/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/storage/bucket
          - github.com/mnemo-operator/mnemo/internal/dataapi
          - github.com/mnemo-operator/mnemo/internal/manager
          - github.com/mnemo-operator/mnemo/internal/localcluster
        mnemotest:
          list-mode: lax
          files: ["**/pkg/mnemotest/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/storage
          - github.com/mnemo-operator/mnemo/internal/manager
          - github.com/mnemo-operator/mnemo/internal/localcluster
        client:
          list-mode: lax
          files: ["**/pkg/client/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/storage
          - github.com/mnemo-operator/mnemo/internal/query
          - github.com/mnemo-operator/mnemo/internal/shape
          - github.com/mnemo-operator/mnemo/internal/hosted
        mcp:
          list-mode: lax
          files: ["**/internal/mcp/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/shape
          - github.com/mnemo-operator/mnemo/pkg/client
          - github.com/mnemo-operator/mnemo/internal/plugin/display
          - github.com/mnemo-operator/mnemo/internal/plugin/edit
        plugin:
          list-mode: lax
          files: ["**/internal/plugin/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *core
          - github.com/mnemo-operator/mnemo/internal/shape
          - github.com/mnemo-operator/mnemo/pkg/client
          - github.com/mnemo-operator/mnemo/internal/mcp
          - github.com/mnemo-operator/mnemo/internal/plugin
        commands:
          files: ["**/cmd/**", "!$test"]
          deny:
          - {pkg: github.com/mnemo-operator/mnemo/internal/testing, desc: no program links test support}
          - {pkg: github.com/mnemo-operator/mnemo/pkg/mnemotest, desc: no program links test support}
        fakes:
          deny:
          - pkg: sigs.k8s.io/controller-runtime/pkg/client/fake
            desc: test against the real API server, with internal/testing/testenv
          - pkg: k8s.io/client-go/kubernetes/fake
            desc: test against the real API server, with internal/testing/testenv
    forbidigo:
      analyze-types: true
      forbid:
      - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
        msg: the core has no clock; take the time as an argument
      - pattern: \.Now(Micro)?$
        pkg: ^k8s.io/apimachinery/pkg/apis/meta/v1$
        msg: the core has no clock; take the time as an argument
      - pattern: ^uuid\.New(String|UUID|Random|V6|V7)?$
        msg: the core has no randomness; take new ids as arguments
      - pattern: ^(fmt\.(Print|Scan).*|print|println)$
        msg: the core has no input or output
    gocyclo:
      min-complexity: 25
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
    - linters: [forbidigo]
      path-except: ^internal/memorycore/
    - linters: [forbidigo, gocyclo, lll, unparam]
      path: _test\.go$
    - linters: [lll]
      source: ^\s*// \+kubebuilder

formatters:
  enable: [gci, gofumpt]
  settings:
    gci:
      sections: [standard, default, localmodule]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
