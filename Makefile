# Variables: HELM_CONTROLLER=auto|upstream|stand-in|PATH, OUT=DIR, ARGS='more flags', SCENARIOS='names or files', RECORD=1,
# IMAGE=TAG, LONG=1, PAIRS=N.

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
export UPGAUGE := $(TARGET)/debug/upgauge
export PATH := $(PATH):$(TARGET)/tools/bin

ifdef HELM_CONTROLLER
# Tests run in other folders, so a path is made absolute.
export UPGAUGE_HELM_CONTROLLER := $(or $(realpath $(HELM_CONTROLLER)),$(HELM_CONTROLLER))
endif

.PHONY: run test test-quick test-kind conformance upgrades bench soak mutants nightly nightly-shard nightly-gate lint build dist image

run: build
	"$(UPGAUGE)" run $(or $(SCENARIOS),worker-hold) $(if $(OUT),--out "$(OUT)") $(ARGS)

test: build
	ci/install-tools test
	"$(UPGAUGE)" doctor --install
	cargo nextest run --locked $(ARGS)

test-quick:
	ci/install-tools test
	cargo nextest run --locked --profile quick $(ARGS)

test-kind: build
	ci/install-tools test
	OUT="$(OUT)" ci/test-kind

conformance: build
	OUT="$(OUT)" ci/conformance $(SCENARIOS)

upgrades: build
	ci/install-tools nextest
	"$(UPGAUGE)" doctor --install
	UPGAUGE_RECORD="$(RECORD)" cargo nextest run --locked --run-ignored only -E 'binary(=upgrades)' $(ARGS)
	cargo nextest run --locked --run-ignored only -E 'binary(=redaction)'

bench:
	OUT="$(OUT)" ci/bench/run targets $(ARGS)

soak:
	OUT="$(OUT)" ci/bench/run soak $(ARGS)

mutants:
	ci/install-tools mutants
	cargo mutants --output "$(or $(OUT),$(TARGET))" $(ARGS)

nightly: build
	ci/nightly/run

nightly-shard: build
	ci/nightly/shard

nightly-gate: build
	ci/nightly/gate

lint:
	ci/install-tools lint
	ci/lint

build:
	cargo build --locked

dist:
	cargo build --locked --release
	ci/dist "$(TARGET)/release/upgauge"

image: dist
	ci/release/build-image "dist/$$("$(TARGET)/release/upgauge" --version | tr ' ' -)-$$(uname -m)-linux.tar.gz" "$(or $(IMAGE),upgauge)" $(ARGS)
