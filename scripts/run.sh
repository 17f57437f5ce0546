#!/usr/bin/env bash
# Builds, and trains on Fashion-MNIST over the emulated air. Arguments go to `airsum run`.
set -euo pipefail
root=$(dirname "$0")/..

BUILD_DIR=build "$root/scripts/build.sh"
exec "$root/build/airsum" run "$root/examples/fashion-mnist.toml" "$@"
