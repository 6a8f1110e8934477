#!/usr/bin/env bash
# Runs every linter and type checker. The build folder must be up to date.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files -z --cached --others --exclude-standard "$@"; }

files '*.cpp' '*.hpp' | xargs -0 clang-format-19 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
for frozen in tests/fixtures/*/schemas/*.fbs; do
  flatc --conform "$frozen" "shared/wire/${frozen##*/}"
done
ruff check --quiet
ruff format --quiet --check
files '*.py' ':!tests' | xargs -0 mypy --no-error-summary
npm --prefix cloud/dashboard run --silent lint
npm --prefix cloud/graphql run --silent lint
promtool check rules --lint-fatal docker/monitoring/alerts.yml
promtool test rules docker/monitoring/alerts.test.yml
python toolchains/tidy.py
