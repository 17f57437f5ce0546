#!/usr/bin/env bash
# Runs the linters.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

scripts/packages.sh lint
files '*.cpp' '*.hpp' | xargs -0 clang-format-22 --dry-run --Werror
files '*.py' | xargs -0 flake8
files '*.py' ':!tests' | xargs -0 mypy
files '*.sh' .ci/run | xargs -0 shellcheck

# clang-tidy spends most of its time in the libraries' headers, so it reads each target's sources as
# one unit. Its path analyser follows them only if the unit's path has this name in it.
units=build-UnifiedSource
cmake -S . -B $units -G Ninja --log-level=WARNING -DAIRSUM_TESTS=ON
cp tests/.clang-tidy $units/tests/
run-clang-tidy-22 -p $units -j "$(nproc)" -quiet -extra-arg=-fno-caret-diagnostics \
  -extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=30000}
