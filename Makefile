GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.13.2

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
ARCH ?= $(shell go env GOARCH)
STAMP := -X main.version=$(VERSION)

.PHONY: demo dist image FORCE build unit test compat test-chart test-guides test-tokens test-karmada soak lint generate bench bench-e2e

build: ## bin/tenure
	go build -ldflags='$(STAMP)' -o bin/tenure ./cmd/tenure

unit: ## the tests that need no server
	GOGC=400 go test -vet=off ./rules/... ./engine/... ./controller/... ./cmd/...

# Go's test cache cannot see the binary that the end-to-end tests run. They go first, as they take longest.
# On Linux, a millisecond of timer slack spares dozens of processes many of their wake-ups. make lint runs go vet.
test: ## every test, on real API servers too
	echo 1000000 2>/dev/null >/proc/self/timerslack_ns; \
		GOGC=250 go test -count=1 -vet=off -timeout=50m ./test/e2e ./...

compat: ## what is released keeps working, and what it stored opens whole
	go test -count=1 -timeout=30m -tags=compat ./test/compat $(ARGS)

test-guides: build ## the commands of the guides in docs/, on the demo
	TENURE_BINARY="$(CURDIR)/bin/tenure" go test -count=1 -timeout=20m -tags=guides ./test/demo $(ARGS)

test-chart: ## the chart's pods as processes, and the guides that use its hub; needs Linux, root and iproute2
	go test -count=1 -timeout=60m -v -tags=chart ./test/chart $(ARGS)

test-tokens: ## half an hour with tokens of ten minutes, and an outage that outlasts them
	go test -count=1 -timeout=45m -v -tags=tokens ./test/e2e -run='TestHalfAnHourOfShortTokens|TestOutageOutlastsTokens'

SEEDS ?= 1-20
TOGETHER ?= 3
UPHEAVALS ?= 5
soak: ## the chaos test with the race detector, for SEEDS such as 7 or 1-20,35, TOGETHER at a time, with UPHEAVALS each
	go build -race -o bin/tenure-race ./cmd/tenure
	GOGC=250 TENURE_BINARY="$(CURDIR)/bin/tenure-race" go test -count=1 -timeout=0 -v -parallel=$(TOGETHER) ./test/chaos -seeds=$(SEEDS) -upheavals=$(UPHEAVALS)

test-karmada: ## the companion, the audit and adoption on a real Karmada: KARMADA_BIN=its binaries KARMADA_MANIFESTS=its checkout
	KARMADA_BIN="$(abspath $(KARMADA_BIN))" KARMADA_MANIFESTS="$(abspath $(KARMADA_MANIFESTS))" go test -count=1 -timeout=40m -v -tags=karmada ./test/karmada

lint: ## formatting, golangci-lint and go vet
	@test -z "$$(gofmt -l .)" || { echo "not formatted:"; gofmt -l .; exit 1; }
	go run $(GOLANGCI_LINT) run ./...
	go vet -tags=karmada,compat,guides,tokens,chart ./...

generate: ## CRDs and deep copies, after a change to the API types
	go generate ./...

bench: ## the engine, the dry run, and how their cost and the controller's grows; ARGS='-bench=Growth' for only that
	go test -p=1 -timeout=30m -run='^$$' -bench=. -benchmem ./engine/... ./cmd/... ./controller/internal/cluster $(ARGS)

bench-e2e: bin/linux_$(ARCH)/tenure ## the released controller on real API servers; ARGS=-help lists the flags
	TENURE_BINARY="$(CURDIR)/$<" go run ./test/bench $(ARGS)

demo: build ## a local hub, two members and the controller
	TENURE_BINARY="$(CURDIR)/bin/tenure" go run ./test/demo

ARCHIVED = README.md docs examples $(shell git ls-files "rules/*.yaml" ":!rules/library/scenarios" controller/karmada/companion/kinds.yaml)
CHART := tenure_$(VERSION)_chart.tgz

dist: $(PLATFORMS:%=bin/%/tenure) ## release archives, the Helm chart and their checksums, in dist/
	mkdir -p dist
	go run -ldflags='$(STAMP)' ./cmd/tenure chart dist/$(CHART)
	set -e; for platform in $(PLATFORMS); do \
		top=tenure_$(VERSION)_$$platform; \
		rm -rf dist/$$top; \
		mkdir dist/$$top; \
		tar -cf dist/$$top.tar $(ARCHIVED) -C bin/$$platform tenure; \
		tar -xf dist/$$top.tar -C dist/$$top; \
		tar -czf dist/$$top.tar.gz -C dist $$top; \
		rm -r dist/$$top dist/$$top.tar; \
	done
	cd dist && shasum -a 256 $(PLATFORMS:%=tenure_$(VERSION)_%.tar.gz) $(CHART) > SHA256SUMS

image: bin/linux_$(ARCH)/tenure ## a container image, as a tarball in dist/
	mkdir -p dist
	go run ./cmd/tenure/internal/image -binary $< -arch $(ARCH) -version $(VERSION) -o dist/tenure_$(VERSION)_image_$(ARCH).tar

bin/%/tenure: FORCE
	CGO_ENABLED=0 GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) \
		go build -trimpath -ldflags='-s -w $(STAMP)' -o $@ ./cmd/tenure
