#!/usr/bin/env bash
# Runs the tests of the threaded parts on the programs of build-tsan, and fails on any report.
set -euo pipefail
cd "$(dirname "$0")/../.."

build=$PWD/build-tsan
reports=$build/reports
rm -rf "$reports"
mkdir "$reports"
# What has no threads of ours comes from the ordinary build.
mkdir -p "$build/share/waybill"
ln -sfn ../../../build/share/waybill/kafka "$build/share/waybill/kafka"
ln -sf ../../build/bin/waybill-sim "$build/bin/"

export WAYBILL_BIN=$build/bin
export TSAN_OPTIONS="log_path=$reports/report suppressions=$PWD/tests/tsan/suppressions.txt"
status=0
"$build/tests/test-shared" '[net]' || status=1
pytest tests/integration/test_{main_job,mqtt_client,agent,makers_apis,live_stream,alerts}.py \
  tests/integration/test_transit.py::test_a_schedule_is_refreshed_and_a_bad_one_is_passed_over \
  tests/outage/test_live_view.py "$@" || status=1

if grep --recursive --no-filename '^SUMMARY' "$reports"; then
  echo "ThreadSanitizer has findings: see $reports" >&2
  exit 1
fi
exit $status
