#!/usr/bin/env bash
# Builds, and runs the tests. Arguments and BUILD_DIR are as for build.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh build test fetch package
scripts/build.sh -DAIRSUM_TESTS=ON "$@"
# The real-time tests mostly wait, so more run at once than there are cores.
ctest --test-dir "${BUILD_DIR:-build}" --parallel $((2 * $(nproc))) --output-on-failure --timeout 600
