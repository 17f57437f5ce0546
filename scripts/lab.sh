#!/usr/bin/env bash
# Starts a testbed, one process for each radio, and stops all of it at the end or on Ctrl-C.
#
#   scripts/lab.sh CONFIG [--set KEY=VALUE]... [--out DIR] [--resume] [--live] [--via 'COMMAND {}']
#
# --out, --resume and --live go to the server. --via runs each radio's process under a command,
# with the node's number in place of {}: for example 'ip netns exec node{}'. AIRSUM names another
# program.
set -euo pipefail
program=${AIRSUM:-$(dirname "$0")/../build/airsum}

common=() server_only=() via=()
while (($# > 0)); do
  case $1 in
    --via) read -ra via <<<"${2:?--via needs a command}" && shift ;;
    --out) server_only+=("$1" "${2:?--out needs a directory}") && shift ;;
    --out=* | --resume | --live) server_only+=("$1") ;;
    *) common+=("$1") ;;
  esac
  shift
done

processes=$("$program" processes "${common[@]}")
server='' others=()

# shellcheck disable=SC2317  # The trap calls it
stop() {
  # The server stops first, so that its last round completes.
  trap '' INT TERM HUP
  [[ -z $server ]] || { kill "$server" 2>/dev/null && wait "$server"; } || true
  ((${#others[@]} == 0)) || kill "${others[@]}" 2>/dev/null || true
  wait
}
trap stop EXIT
trap 'exit 1' INT TERM HUP

# Each has a session of its own, so that Ctrl-C reaches only this script, and gets SIGTERM if this
# script is killed.
detach=(setsid setpriv --pdeathsig TERM)
while read -r command node; do
  case $command in
    air)
      exec {log}< <(exec "${detach[@]}" "$program" air "${common[@]}" 2>&1)
      others+=($!)
      read -r -u "$log" first_line
      echo "$first_line" >&2
      [[ $first_line == info:* ]] || exit 1
      ;;
    server)
      "${detach[@]}" "${via[@]//'{}'/0}" "$program" server "${common[@]}" "${server_only[@]}" &
      server=$!
      ;;
    device)
      "${detach[@]}" "${via[@]//'{}'/$node}" "$program" device "${common[@]}" --id "$node" >&2 &
      others+=($!)
      ;;
  esac
done <<<"$processes"

status=0
wait "$server" || status=$?
server=''
exit "$status"
