#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer, under the sanitizers and a memory cap. What it finds stays in
# build-fuzz/parsers.
#
#   scripts/fuzz.sh [SECONDS_EACH [PARSER]...]
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh build test fuzz
cmake --preset fuzz --log-level=WARNING
cmake --build build-fuzz --parallel "$(nproc)" --target airsum_fuzz
/usr/bin/python3 tests/fuzz/seeds.py build-fuzz/parsers

seconds=${1:-60}
shift || true
cd build-fuzz/parsers
(($# > 0)) || set -- *
status=0
for parser in "$@"; do
  (cd "$parser" && AIRSUM_PARSER=$parser ../../tests/airsum_fuzz corpus -seed=1 -timeout=5 \
    -max_total_time="$seconds" -malloc_limit_mb=256 -rss_limit_mb=2048 &>log) || status=1
  echo "$parser: $(grep -E '^(Done|SUMMARY)' "$parser/log")"
done
exit $status
