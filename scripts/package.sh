#!/usr/bin/env bash
# Builds, and makes a Debian package in the build directory. Arguments and BUILD_DIR are as for build.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh package
scripts/build.sh "$@"
cmake --build "${BUILD_DIR:-build}" --target package
