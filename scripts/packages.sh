#!/usr/bin/env bash
# Installs the Debian packages of the given groups that are missing: build, test, lint, bench, fetch,
# fuzz and package.
# Of the group `optional`, those that the system does not offer are left out.
set -euo pipefail

declare -A groups=(
  [build]="ninja-build pkg-config dataset-fashion-mnist libboost-dev libcli11-dev libcsv-dev
           libeigen3-dev libfftw3-dev libfmt-dev libliquid-dev libspdlog-dev libtbb-dev
           libtomlplusplus-dev libuhd-dev libzmq3-dev cppzmq-dev nlohmann-json3-dev zlib1g-dev
           libcpp-httplib-dev node-d3 pybind11-dev python3-dev python3-numpy"
  [optional]="libopenmpi-dev libsoapysdr-dev libtorch-dev openmpi-bin soapysdr-module-uhd"
  [test]="libgtest-dev librapidcheck-dev python3-pytest time chromium chromium-driver python3-selenium
          gnuradio iproute2 python3-torch python3-uhd python3-zmq uhd-host"
  [package]="dpkg-dev file"
  [fuzz]="clang-22 libclang-rt-22-dev"
  [fetch]="ca-certificates curl"
  [lint]="clang-format-22 clang-tidy-22 flake8 git mypy shellcheck"
  [bench]="gnuradio python3-numpy python3-torch time"
)

if ! command -v dpkg-query >/dev/null; then
  echo "This is not a Debian system, so nothing is installed. $0 lists what is needed." >&2
  exit 0
fi

missing=()
optional=" ${groups[optional]} python3-torch "
for group in "$@"; do
  for package in ${groups[$group]}; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed* ]] || missing+=("$package")
  done
done
((${#missing[@]} > 0)) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq >&2
for index in "${!missing[@]}"; do
  [[ $optional == *" ${missing[index]} "* ]] || continue
  apt-cache show "${missing[index]}" >/dev/null 2>&1 || unset "missing[index]"
done
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
