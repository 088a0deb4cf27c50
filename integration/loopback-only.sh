#!/bin/sh
# Run a command in a network namespace that has only loopback. Ray probes outside addresses even
# with its usage statistics and dashboard off, so everything that starts Ray goes through here.
set -eu

fail() {
    echo "$0: $1" >&2
    exit 2
}

[ $# -gt 0 ] || fail "give a command to run."
PATH=$PATH:/usr/sbin:/sbin
command -v unshare >/dev/null || fail "needs Linux and unshare (util-linux). Nothing was run."
command -v ip >/dev/null || fail "needs ip (iproute2). Nothing was run."

flags=--net
[ "$(id -u)" -eq 0 ] || flags="--net --map-root-user"
unshare $flags ip link set lo up ||
    fail "cannot make a network namespace, which takes root or user namespaces. Nothing was run."

# Ray would otherwise look for the cluster that this user last started.
unset RAY_ADDRESS
RAY_TMPDIR=$(mktemp -d)
trap 'rm -rf "$RAY_TMPDIR"' EXIT
# Without a token for this run, Ray would read or create one in the home folder.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_TMPDIR RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

unshare $flags sh -c 'ip link set lo up && exec "$@"' sh "$@"
