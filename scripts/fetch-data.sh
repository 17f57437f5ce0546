#!/usr/bin/env bash
# Downloads a data set into data/ and verifies it. Nothing is kept unless all of it is right.
#
#   scripts/fetch-data.sh mnist|cifar-10 [DIRECTORY]
#
# MIRROR names another address that has the same files.
set -euo pipefail
directory=${2:-$(dirname "$0")/../data}
"$(dirname "$0")/packages.sh" fetch

mkdir -p "$directory"
staging=$(mktemp -d "$directory/.fetch-XXXXXX")
trap 'rm -rf "$staging"' EXIT

verify() {
  sha256sum --status --check <<<"$2  $staging/$1" && return
  echo "$1 does not have its published content, so nothing was kept." >&2
  exit 1
}

case ${1:-} in
  mnist)
    name=mnist
    mkdir "$staging/$name"
    while read -r file sum; do
      curl --fail --location --no-progress-meter "${MIRROR:-https://ossci-datasets.s3.amazonaws.com/mnist}/$file.gz" |
        gunzip >"$staging/$name/$file"
      verify "$name/$file" "$sum"
    done <<END
t10k-labels-idx1-ubyte ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2
t10k-images-idx3-ubyte 0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7
train-labels-idx1-ubyte 65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5
train-images-idx3-ubyte ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db
END
    ;;
  cifar-10)
    name=cifar-10-batches-bin
    archive=cifar-10-binary.tar.gz
    curl --fail --location --no-progress-meter --output "$staging/$archive" "${MIRROR:-https://www.cs.toronto.edu/~kriz}/$archive"
    verify $archive c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd
    tar -xzf "$staging/$archive" -C "$staging"
    ;;
  *)
    echo "Usage: $0 mnist|cifar-10 [DIRECTORY]" >&2
    exit 2
    ;;
esac
mkdir -p "$directory/$name"
mv "$staging/$name"/* "$directory/$name/"
echo "Set task.data to $(realpath "$directory/$name")"
