#!/usr/bin/env bash
# Builds, and runs the named benchmarks of benchmarks/, or all of them. Exits with 1 if any misses a target.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh build bench
BUILD_DIR=build scripts/build.sh
cmake --build build --target benchmarks >&2
(($# > 0)) || set -- accuracy coherence growth library link phy realtime ris room soak sweep turnaround_latency

# Peers get one thread, as airsum does.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONPATH=build/python
missed=()
for name in "$@"; do
  printf '\n## %s\n' "$name"
  # Debian's GNU Radio and NumPy belong to the system's Python.
  command=(/usr/bin/python3 -B "benchmarks/$name.py" build/airsum)
  [[ -e benchmarks/$name.py ]] || command=("build/airsum_bench_$name")
  "${command[@]}" || missed+=("$name")
done
((${#missed[@]} == 0)) || { echo "Missed a target: ${missed[*]}" >&2 && exit 1; }
