# Only Go and make are needed, but for lint (golangci-lint, ruff, mypy),
# bench (Python with the peers) and wine (see scripts/wine).

GO     ?= go
PYTHON ?= python3
DEVICE ?= host
SIZE   ?= cpu
PEERS  ?= numpy,jax,torch,torch-compile
WORKLOADS ?= scripts/bench scripts/bench/more scripts/bench/operations scripts/bench/loops scripts/bench/science

BUILD     = CGO_ENABLED=0 $(GO) build -trimpath
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

.PHONY: build example test lint generate bench microbench dist gpu-bundle wine clean

build:
	$(BUILD) -o bin/ ./cmd/daphne-lite

example: build
	bin/daphne-lite scripts/kmeans.daph

# Lint runs vet. A software GPU would spend most of the time on optimising its kernels.
# The slowest packages start first, so that no core is idle at the end.
test:
	GALLIVM_PERF=nopt $(GO) test -vet=off $(TESTFLAGS) ./matrix ./kernels ./cmd/... ./...

lint:
	$(GO) vet ./...
	golangci-lint run ./...
	cd kernels/internal/gen && $(GO) vet ./... && golangci-lint run ./...
	ruff check scripts
	mypy scripts/bench/*.py scripts/bench/*/*.py

generate:
	$(GO) generate ./...

# The comparison with NumPy and the other peers. DEVICE may be several names.
bench: build
	status=0; for dir in $(WORKLOADS); do \
		$(PYTHON) scripts/bench/compare.py --binary bin/daphne-lite $(DEVICE:%=--device %) --size $(SIZE) --peers $(PEERS) --dir $$dir || status=1; \
	done; exit $$status

# The Go benchmarks, in the form that benchstat reads.
microbench:
	$(GO) test -run '^$$' -bench . $(TESTFLAGS) ./...

# One archive for each of PLATFORMS, in dist/.
dist:
	set -e; for platform in $(PLATFORMS); do \
		name=daphne-lite-$${platform%/*}-$${platform#*/}; \
		rm -rf dist/$$name; mkdir -p dist/$$name/scripts; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o dist/$$name/ ./cmd/daphne-lite; \
		cp -R README.md docs dist/$$name; cp scripts/*.daph dist/$$name/scripts; \
		tar -C dist -czf dist/$$name.tar.gz $$name; rm -r dist/$$name; \
	done

# dist/gpu/run tests and times everything on a Linux GPU host that has no Go.
gpu-bundle:
	GO=$(GO) scripts/gpu/bundle dist/gpu

# The Windows build's tests on the host, and a script on Vulkan, under Wine.
wine:
	GO=$(GO) scripts/wine

clean:
	rm -rf bin dist
