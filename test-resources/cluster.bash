# shellcheck shell=bash
# What with-slurm and with-gridengine share. Each defines start_cluster, then calls with_cluster.

readonly cluster=/var/lib/cgwarden-cluster

fail() {
  echo "${0##*/}: $*" >&2
  exit 125
}

# overriding SEPARATOR LINES: copies its input, less the lines whose key is in LINES, and then LINES.
overriding() {
  awk -F "$1" 'FILENAME == ARGV[1] { given[tolower($1)]; next } !(tolower($1) in given)' <(echo "$2") -
  echo "$2"
}

# eventually COMMAND...: waits for its success, for up to three minutes from this script's start.
eventually() {
  until "$@"; do
    ((SECONDS < 180))
    sleep 0.2
  done
}

daemon() { env -i PATH=/usr/sbin:/usr/bin "$@"; }

name_node() {
  hostname node1
  # Neither scheduler accepts a host that has only a loopback address.
  ip address replace 192.0.2.1/32 dev lo
  rm -f /etc/hosts
  printf '127.0.0.1 localhost\n192.0.2.1 node1\n' >/etc/hosts
}

# with_cluster DAEMON [--here] COMMAND...
with_cluster() {
  local needed=$1
  shift
  (($# > 0 && EUID == 0)) || fail "usage, as root: ${0##*/} [--here] COMMAND..."
  [[ -x /usr/sbin/$needed ]] || fail "$needed is missing: run .ci/install-packages"
  if [[ $1 != --here ]]; then exec "${0%/*}/sandbox" "$0" --here "$@"; fi
  shift
  mountpoint -q /etc || mountpoint -q /run/host || fail "--here rewrites /etc: use it only in a sandbox or a guest"
  mkdir -p "$cluster/log"
  trap 'tail -n 8 "$cluster"/log/* >&2; fail "the cluster did not come up"' EXIT
  (
    umask 022
    name_node
    start_cluster
  ) </dev/null >"$cluster/log/start.log" 2>&1
  trap - EXIT
  exec -- "$@"
}
