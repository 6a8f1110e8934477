# The commands of the README. The work is in CMake and in toolchains/.
VENV ?= build/venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: build setup demo test test-unit test-integration test-slow bench fixtures lint format clean

build: setup
	@test -f build/build.ninja || cmake --preset default
	cmake --build build --target waybill waybill-edge waybill-sim dashboard graphql

setup:
	@toolchains/install-packages.sh toolchains/packages/build.txt
	@command -v npm >/dev/null || toolchains/install-packages.sh toolchains/packages/node.txt
	@toolchains/fetch-kafka.sh build/share/waybill/kafka

demo: build
	@sim/demo.sh

test: lint test-unit test-integration

build-tests: build $(VENV)/installed
	cmake --build build

test-unit: build-tests
	@set -e; for suite in build/tests/test-*; do echo "$$suite"; "$$suite"; done

test-integration: build-tests
	pytest

test-slow: build-tests
	pytest -m slow

bench: build $(VENV)/installed
	cmake --build build --target benchmarks
	PYTHONPATH=tests python -m bench $(ONLY)

# Records what this build stores, as tests/fixtures/$(SET). A released set is never made again.
fixtures: build $(VENV)/installed
	PYTHONPATH=tests python -m fixtures $(SET)

lint: build-tests
	toolchains/lint.sh

format: $(VENV)/installed
	toolchains/format.sh

$(VENV)/installed: tests/requirements.txt toolchains/packages/test.txt
	@toolchains/install-packages.sh toolchains/packages/test.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
	@touch $@

clean:
	rm -rf build
