#!/usr/bin/env bash
# Installs what is missing and builds build/airsum. Arguments go to CMake; BUILD_DIR names another
# directory to build in.
set -euo pipefail
cd "$(dirname "$0")/.."

build=${BUILD_DIR:-build}
scripts/packages.sh build optional
cmake -S . -B "$build" -G Ninja --log-level=WARNING "$@" >&2
cmake --build "$build" --parallel "$(nproc)" >&2
