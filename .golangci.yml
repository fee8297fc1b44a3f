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
          - github.com/google/uuid$
          - github.com/mnemo-operator/mnemo/api/
          - github.com/mnemo-operator/mnemo/internal/memorycore/
          - github.com/santhosh-tekuri/jsonschema/
          - github.com/tiktoken-go/tokenizer
          - golang.org/x/text/
          - k8s.io/apimachinery/pkg/api/equality$
          - k8s.io/apimachinery/pkg/apis/meta/v1$
          - k8s.io/apimachinery/pkg/util/sets$
          - k8s.io/apimachinery/pkg/util/validation
        fakes:
          deny:
          - pkg: sigs.k8s.io/controller-runtime/pkg/client/fake
            desc: test against the real API server, with internal/testenv
          - pkg: k8s.io/client-go/kubernetes/fake
            desc: test against the real API server, with internal/testenv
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
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
    - linters: [forbidigo]
      path-except: ^internal/memorycore/
    - linters: [forbidigo, gocyclo, unparam]
      path: _test\.go$

formatters:
  enable: [gci, gofumpt]
  settings:
    gci:
      sections: [standard, default, localmodule]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
