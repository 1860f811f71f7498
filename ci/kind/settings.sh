# shellcheck shell=bash disable=SC2034
# The versions, names and folders that the scripts beside this file share.

kind_folder=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")

say() { echo "with-docker: $*" >&2; }
fail() { say "$@" && exit 4; }
pin() { sed -n "s/^pub const $1: &str = \"\(.*\)\";/\1/p" "$kind_folder/../../harness/tools/src/pins.rs"; }
short_hash() { sha256sum | cut -c 1-12; }

kubernetes=$(pin KUBERNETES)
etcd=$(pin ETCD)
coredns=1.8.4
# For smoke-test and for use by hand. upgauge installs its own.
kind=0.31.0

host_packages=(docker.io iptables debootstrap)
conda_packages=(
  "kubernetes-"{client,node,server}"==$kubernetes" "kubernetes-kind==$kind" "etcd==$etcd" "coredns==$coredns"
)
node_packages=systemd,systemd-sysv,dbus,containerd,runc,containernetworking-plugins,catatonit,iptables,iproute2,conntrack,procps

# Each name covers what goes into it, so a change is never answered from the cache.
state=$(realpath -m "${UPGAUGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/upgauge}/kind")
debian=$state/debian-$(short_hash <<<"${host_packages[*]}")
conda=$state/conda-$(short_hash <<<"${conda_packages[*]}")
node_base=$state/node-base-$(short_hash <<<"$node_packages")
node_image=upgauge.invalid/node:v$kubernetes-$(
  cd "$kind_folder" && { echo "${conda_packages[*]} $node_packages" && find build-node-image node -type f -exec sha256sum {} + | LC_ALL=C sort; } | short_hash
)
socket=$state/docker.sock
cgroup=upgauge-kind-$(short_hash <<<"$state")
