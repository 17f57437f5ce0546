#!/usr/bin/env bash
# Runs the real-time pipeline, its faults and the backhaul under the thread sanitizer.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh build test
BUILD_DIR=build-tsan scripts/build.sh --preset tsan
export AIRSUM=$PWD/build-tsan/airsum AIRSUM_SANITIZE=thread PYTHONDONTWRITEBYTECODE=1
export TSAN_OPTIONS="halt_on_error=1 suppressions=$PWD/tests/tsan.supp"
pytest-3 -q -p no:cacheprovider -m threads tests/cli
