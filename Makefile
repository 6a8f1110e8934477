# The commands of the README. The work is in CMake and in toolchains/.
VENV ?= build/venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: build setup demo test test-unit test-integration test-slow bench fixtures fuzz test-tsan lint format clean

build: setup
	@test -f build/build.ninja || cmake --preset default
	cmake --build build --target waybill waybill-edge waybill-sim dashboard graphql

setup:
	@toolchains/install-packages.sh toolchains/packages/build.txt
	@command -v npm >/dev/null || toolchains/install-packages.sh toolchains/packages/node.txt
	@toolchains/fetch-kafka.sh build/share/waybill/kafka

demo: build
	@sim/demo.sh

test: lint test-unit test-integration test-arm

build-tests: build $(VENV)/installed
	cmake --build build

test-unit: build-tests
	@set -e; for suite in build/tests/test-*; do echo "$$suite"; "$$suite"; done

test-integration: build-tests
	pytest

test-slow: build-tests
	pytest -m slow

.PHONY: test-simulation test-outage test-mutations soak
SEEDS ?= 100000
DURATION ?= 24h

test-simulation: build-tests
	WAYBILL_SEEDS=$(SEEDS) WAYBILL_OUTAGE_HOURS=720 build/tests/test-promises

# STACK is the folder of a running `waybill up` to use, and ONLY picks tests by name.
test-outage: build $(VENV)/installed
	WAYBILL_STACK=$(STACK) pytest tests/outage -m '' -k '$(ONLY)' --durations=1

test-mutations: build $(VENV)/installed
	python tests/mutations.py cmake --build build --target

soak: build $(VENV)/installed
	pip install --quiet --disable-pip-version-check -r tests/soak/requirements.txt
	rm -rf build/soak
	PYTHONPATH=tests python -m soak drive build/soak --duration $(DURATION)
	PYTHONPATH=tests python -m soak judge build/soak

bench: build $(VENV)/installed
	cmake --build build --target benchmarks
	PYTHONPATH=tests python -m bench $(ONLY)

# Records what this build stores, as tests/fixtures/$(SET). A released set is never made again.
fixtures: build $(VENV)/installed
	PYTHONPATH=tests python -m fixtures $(SET)

fuzz: build $(VENV)/installed
	@toolchains/install-packages.sh toolchains/packages/fuzz.txt
	@test -f build-fuzz/build.ninja || cmake --preset fuzz
	cmake --build build-fuzz --target waybill-fuzz
	PYTHONPATH=tests python -m fuzz $(if $(FUZZ_SECONDS),--seconds $(FUZZ_SECONDS)) $(ONLY)

test-tsan: build $(VENV)/installed
	@test -f build-tsan/build.ninja || cmake --preset tsan
	cmake --build build-tsan --target waybill waybill-edge test-shared
	tests/tsan/run.sh

lint: build-tests
	toolchains/lint.sh

format: $(VENV)/installed
	toolchains/format.sh

# ARM, packages and installation: see docs/deploying-gateways.md.
ARM = arm64 armhf
PREFIX ?= /usr/local
.PHONY: install package package-cloud setup-packaging test-arm test-arm-unit test-packages test-gateway

install: build
	cmake --install build --prefix "$(PREFIX)"

package: package-cloud $(ARM:%=package-%)

package-cloud: build setup-packaging
	toolchains/package.sh waybill-edge build build/packages
	toolchains/package.sh waybill build build/packages

package-%: agent-% setup-packaging
	toolchains/package.sh waybill-edge build/$* build/packages

agent-%: setup
	@toolchains/install-packages.sh toolchains/packages/cross.txt
	@toolchains/cross/make-sysroot.sh $(*:-quick=) build/sysroots/$(*:-quick=)
	@test -f build/$*/build.ninja || cmake --preset $*
	cmake --build build/$* --target waybill-edge

setup-packaging:
	@toolchains/install-packages.sh toolchains/packages/package.txt

test-arm: build $(VENV)/installed $(ARM:%=agent-%-quick)
	WAYBILL_ARM_PRESETS="$(ARM:%=%-quick)" pytest -m deployed tests/integration/test_arm.py

test-arm-unit: $(ARM:%=agent-%)
	@set -e; for arm in $(ARM); do cmake --build build/$$arm --target run-test-shared run-test-edge; done

test-packages: package $(VENV)/installed
	@toolchains/install-packages.sh toolchains/packages/gateway.txt
	pytest -m deployed tests/integration/test_arm.py tests/integration/test_packages.py

test-gateway: build package-arm64 $(VENV)/installed
	@toolchains/install-packages.sh toolchains/packages/gateway.txt
	pytest -m deployed tests/integration/test_emulated_gateway.py

$(VENV)/installed: tests/requirements.txt toolchains/packages/test.txt
	@toolchains/install-packages.sh toolchains/packages/test.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
	@touch $@

clean:
	rm -rf build build-fuzz build-tsan
