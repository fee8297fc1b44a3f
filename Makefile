# These spare the compiler work: no debug information, and one thread for each package.
# The control plane is built with the same settings, so that both share Go's build cache.
# Vetting is left to `make lint`, since `go test` would analyse every dependency once more for it.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -vet=off '-gcflags=all=-dwarf=false -c=1'
# Property tests take the same cases on every run; RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

MODULE  := github.com/mnemo-operator/mnemo
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X $(MODULE)/cmd/internal/version.stamped=$(VERSION)

# Override a tool to use a build that you already have.
TOOL            = $(shell go -C hack/tools tool -n $(1))
APIDIFF        ?= $(call TOOL,apidiff)
CONTROLLER_GEN ?= $(call TOOL,controller-gen)
CRD_REF_DOCS   ?= $(call TOOL,crd-ref-docs)
GOLANGCI_LINT  ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

DIR      ?= .local
EXAMPLES := $(dir $(wildcard examples/*/go.mod))

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# The compiler is faster if it collects garbage only near a limit, and -w spares the linker the debug information.
.PHONY: build
build: ## Build both programs into bin/
	GOGC=off GOMEMLIMIT=1GiB go build -ldflags '-w $(LDFLAGS)' -o bin/ ./cmd/...

.PHONY: run
run: build ## Start a local cluster with the samples and keep serving; its data stays in .local/, and the manager gets FLAGS
	@hack/demo.sh '$(DIR)' $(FLAGS)

.PHONY: demo
demo: build ## Show the samples on a throwaway cluster
	@hack/demo.sh

.PHONY: picture
picture: build ## Draw the demo as the README's picture
	shown=$$(hack/demo.sh) && printf '%s\n' "$$shown" | awk -f hack/picture.awk > docs/demo.svg

.PHONY: control-plane
control-plane: ## Build etcd, kube-apiserver and kubectl if need be, and print their folder
	@go run ./hack/controlplane

PACKAGES ?= -short ./...

# A lazier garbage collector saves the linker and the tests about a fifth of their time.
# The tests often wait for a server, so even two cores can serve four packages.
.PHONY: test
test: control-plane ## Run all but the slow tests; PACKAGES=./... runs those too, and PACKAGES=./pkg/client chooses
	GOGC=400 go test -p 4 -parallel 4 $(PACKAGES)

.PHONY: test-examples
test-examples: control-plane ## Vet and test the example modules
	@set -e; for dir in $(EXAMPLES); do go -C $$dir vet ./...; go -C $$dir test ./...; done

ONLY ?= ^TestLong|WatcherSeesEveryCommit|SmallLiveView|LongTranscript|NoErasureMakes|ProvidersRules|LargeExport

.PHONY: test-long
test-long: control-plane ## Run the tests that need full size or many minutes; ONLY=regexp chooses among them
	MNEMO_TEST_LONG=1 go test -count=1 -p 1 -v -timeout 0 ./... -run '$(ONLY)'

.PHONY: test-install
test-install: control-plane ## Run the manifests in config/, and `go install` the last commit (needs helm and bwrap)
	MNEMO_TEST_INSTALL=1 go test -count=1 -run Install ./test/cluster ./test/install

.PHONY: test-sdk-types
test-sdk-types: ## Parse rendered requests with the providers' own SDKs, and lint that checker (needs Python)
	hack/sdktypes/run.sh

.PHONY: test-python
test-python: build control-plane ## Lint the Python package, install it, and test it and its adapters (needs Python)
	hack/test-python.sh

.PHONY: test-openapi
test-openapi: control-plane ## Have schemathesis try the data API against docs/openapi.yaml (needs Python)
	hack/schemathesis.sh

# MinIO's server, for the targets that use a real S3 server. `make test` never does.
MINIO ?= $(shell command -v minio)

.PHONY: test-s3
test-s3: control-plane ## Run the end-to-end tests with every entity on a real S3 server (needs minio)
	MNEMO_TEST_MINIO='$(or $(MINIO),$(error put minio on the PATH, or give its path as MINIO))' \
		go test -count=1 -parallel 4 -timeout 20m ./test/bucket ./test/e2e

SEEDS      ?= 20
FIRST_SEED ?= 1

.PHONY: chaos
chaos: control-plane ## Check what clients see while managers, kube-apiserver, etcd and the bucket are killed; takes minutes
	MNEMO_TEST_MINIO='$(MINIO)' go test ./test/chaos -v -count=1 -timeout 0 -seeds $(SEEDS) -first-seed $(FIRST_SEED)

.PHONY: fuzz-import
fuzz-import: ## Fuzz the reading of files to import for a minute
	go test ./internal/plugin/importer/source -run '^$$' -fuzz FuzzParse -fuzztime 1m

.PHONY: fuzz-restore
fuzz-restore: ## Fuzz the reading of exports for a minute
	go test ./internal/memorycore/backup -run '^$$' -fuzz FuzzRestore -fuzztime 1m

# The commit of each release, whose Go API every later one must keep.
RELEASES ?= 98555e6

.PHONY: apidiff
apidiff: ## Fail if api/ or pkg/ has changed incompatibly since a release
	APIDIFF='$(APIDIFF)' hack/apidiff.sh $(RELEASES)

.PHONY: test-released
test-released: control-plane ## Run the plugin of each release against this manager
	go test ./test/compat -count=1 -run ReleasedPlugin -releases '$(RELEASES)'

.PHONY: keep-crds
keep-crds: ## At a release: keep the CRDs, which later ones must stay compatible with
	cp config/crd/mnemo.dev_*.yaml test/compat/testdata/crds/

.PHONY: keep-data
keep-data: build control-plane ## At a release: keep a dump, exports and a --local folder under NAME, which later versions must open
	go test ./test/compat -count=1 -run TestADump -keep '$(or $(NAME),$(error give the release as NAME=v1.2.0))'
	test/compat/keep-local.sh bin '$(NAME)'

# The tests that run the manager or the client in their own process.
RACE ?= ./internal/storage/archive ./internal/query/index ./internal/webhook ./pkg/client ./test/e2e

# The tests run one package at a time, which would also compile on one core, so most is compiled before.
.PHONY: test-race
test-race: control-plane ## Run the concurrent packages under the race detector (needs a C compiler)
	CGO_ENABLED=1 GOGC=400 go build -race ./internal/testing/testenv
	CGO_ENABLED=1 MNEMO_TEST_DATA= go test -race -p 1 -timeout 20m $(RACE)

.PHONY: bench
bench: build control-plane ## Measure Mnemo beside its baselines; BENCH=--help lists the flags
	MNEMO_TEST_MINIO='$(MINIO)' go run ./test/bench $(BENCH)

LOCOMO ?= $(if $(MNEMO_TEST_DATA),$(MNEMO_TEST_DATA)/locomo/locomo5.json)

.PHONY: recall
recall: control-plane ## Measure search on the file LOCOMO; RECALL takes the manager's --embedder flags
	go run ./test/recall --data '$(LOCOMO)' $(RECALL)

.PHONY: lint
lint: ## Run go vet and golangci-lint on every module, tests included
	go vet ./...
	set -e; for dir in . hack/tools $(EXAMPLES); do (cd $$dir && $(GOLANGCI_LINT) run); done

.PHONY: fmt
fmt: ## Format the code
	set -e; for dir in . hack/tools $(EXAMPLES); do (cd $$dir && $(GOLANGCI_LINT) fmt); done

EMBEDDED := internal/manager/manifests/config

.PHONY: generate
generate: manifests reference ## Regenerate every generated file

.PHONY: manifests
manifests: ## Regenerate deep copies, CRDs, the manager's role, and their copies in the manager and the chart
	rm -rf config/crd/mnemo.dev_*.yaml $(EMBEDDED)/*/*
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd
	$(CONTROLLER_GEN) rbac:roleName=mnemo-manager paths=./internal/... output:rbac:dir=config/rbac
	cd config && tar -cf - crd/mnemo.dev_*.yaml manager/flowcontrol.yaml manager/namespace.yaml rbac/manager.yaml rbac/role.yaml \
		rbac/users.yaml webhook/apiservice.yaml webhook/manifests.yaml webhook/service.yaml | tar -xf - -C ../$(EMBEDDED)
	rm -rf config/chart/sources && mkdir config/chart/sources
	cd config && tar -cf - --exclude kustomization.yaml --exclude namespace.yaml \
		cert-manager crd default manager prometheus rbac webhook | tar -xf - -C chart/sources

.PHONY: reference
reference: ## Regenerate docs/api.md and docs/openapi.yaml
	go run ./hack/openapi > docs/openapi.yaml
	$(CRD_REF_DOCS) --config hack/api-reference.yaml --source-path api --renderer markdown --output-path docs/api.md --log-level error

.PHONY: verify
verify: generate ## Fail if a generated file or a module file is out of date
	set -e; for dir in . hack/tools $(EXAMPLES); do go -C $$dir mod tidy; done
	@test -z "$$(git status --porcelain)" || { git status --short; git diff; echo 'Run `make verify` and commit the changes above.'; exit 1; }

IMAGE      ?= mnemo:$(VERSION)
PLATFORMS  ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BUILDFLAGS ?= -trimpath
RELEASE     = VERSION='$(VERSION)' IMAGE='$(IMAGE)' LDFLAGS='$(LDFLAGS)' PLATFORMS='$(PLATFORMS)' BUILDFLAGS='$(BUILDFLAGS)' hack/dist.sh

.PHONY: installer
installer: ## Write config/default, set to run IMAGE, as dist/install.yaml
	$(RELEASE) manifest

.PHONY: dist
dist: ## Write install.yaml, archives of both programs and their checksums into dist/
	$(RELEASE) manifest archives checksums

.PHONY: image
image: ## Write the manager's OCI image as dist/image.tar; needs no Docker
	$(RELEASE) image

.PHONY: clean
clean: ## Delete bin/ and dist/
	rm -rf bin dist
