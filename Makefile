GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.13.2

.PHONY: build test lint generate bench bench-e2e

build: ## bin/tenure
	go build -o bin/tenure ./cmd/tenure

# Go's test cache cannot see the binary that the end-to-end tests run.
test: ## every test, on real API servers too
	go test -count=1 -timeout=30m ./...

lint: ## formatting, golangci-lint and go vet
	@test -z "$$(gofmt -l .)" || { echo "not formatted:"; gofmt -l .; exit 1; }
	go run $(GOLANGCI_LINT) run ./...
	go vet ./...

generate: ## CRDs and deep copies, after a change to the API types
	go generate ./...

bench: ## the engine and the dry run
	go test -run='^$$' -bench=. -benchmem ./engine/... ./cmd/...

bench-e2e: ## the controller on real API servers; ARGS=-help lists the flags
	go run ./test/bench $(ARGS)
