#!/usr/bin/env bash
# Lays out the C++ and Python in place.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z --cached --others --exclude-standard '*.cpp' '*.hpp' | xargs -0 clang-format-19 -i
ruff check --quiet --select I --fix
ruff format --quiet
npm --prefix cloud/dashboard run --silent format
npm --prefix cloud/graphql run --silent format
