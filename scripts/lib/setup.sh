# shellcheck shell=bash
# Finds or installs what the scripts need. Source it; it changes to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
cache=${NODEPLANE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/nodeplane}
# Where scripts/lib/build-releases keeps a distribution for each released commit.
export LAB_RELEASES=$cache/releases
kubernetes_version=1.34.3
# The class cache is valid only while the jars keep their times, so every shipped file has this one.
file_time=2026-01-01T00:00:00Z
PATH=$PATH:/usr/sbin:/sbin

# What to build for. The files for another architecture than this machine's get its name as a suffix.
own_architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
architecture=${NODEPLANE_ARCHITECTURE:-$own_architecture}
cpu=$(sed 's/amd64/x86_64/; s/arm64/aarch64/' <<<"$architecture")
suffix=
[ "$architecture" = "$own_architecture" ] || suffix=-$architecture

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo --preserve-env env "PATH=$PATH" "$@"
  else
    die "this step needs root, and there is no sudo: $*"
  fi
}

# need PROGRAM:PACKAGE... installs the Debian packages whose program (or file, if a path) is missing.
need() {
  local pair missing=()
  for pair in "$@"; do
    case $pair in
      /*) compgen -G "${pair%:*}" ;;
      *) command -v "${pair%:*}" ;;
    esac >/dev/null || missing+=("${pair##*:}")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  command -v apt-get >/dev/null || die "install these, as Debian names them: ${missing[*]}"
  say "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# from_conda FOLDER ADVICE SPEC... installs conda-forge packages into the cache.
from_conda() {
  local folder=$1 advice=$2
  shift 2
  command -v micromamba >/dev/null || die "$advice, or install micromamba so that this script can fetch $*"
  say "Installing $* into $folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
}

is_jdk_25() { [ -x "$1/bin/jlink" ] && grep -qs '^JAVA_VERSION="25[."]' "$1/release"; }

need_jdk() {
  local candidate on_path
  on_path=$(readlink -f "$(command -v javac)" || true)
  for candidate in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/* "$cache/jdk/lib/jvm"; do
    if is_jdk_25 "$candidate"; then
      export JAVA_HOME=$candidate
      return
    fi
  done
  if apt-cache show openjdk-25-jdk-headless >/dev/null 2>&1; then
    need '/usr/lib/jvm/java-25-openjdk-*/bin/jlink:openjdk-25-jdk-headless'
    JAVA_HOME=$(compgen -G '/usr/lib/jvm/java-25-openjdk-*' | head -n 1)
    export JAVA_HOME
    return
  fi
  from_conda "$cache/jdk" "set JAVA_HOME to a JDK 25" openjdk=25
  export JAVA_HOME=$cache/jdk/lib/jvm
}

# Sets target_jdk, a JDK for the architecture, and the array emulator, a command that runs its programs.
# Another architecture gets Debian 13's JDK, with its libraries.
# shellcheck disable=SC2034 # They are for the caller.
need_target_jdk() {
  need_jdk
  target_jdk=$JAVA_HOME emulator=()
  [ -n "$suffix" ] || return 0
  local root=$cache/jdk$suffix draft package
  [ -d "$cache/qemu-user" ] || unpack "$cache/qemu-user" "unpack Debian's qemu-user-static into $cache/qemu-user" qemu-user-static
  if [ ! -d "$root" ]; then
    say "Unpacking a JDK for $architecture into $root"
    draft=$(mktemp -d "$root.XXXXXX")
    scripts/lib/download-debs trixie "$draft" openjdk-25-jdk-headless
    for package in "$draft"/*.deb; do dpkg-deb --extract "$package" "$draft" && rm "$package"; done
    ln -sfT usr/lib "$draft/lib"
    publish "$draft" "$root"
  fi
  target_jdk=$root/usr/lib/jvm/java-25-openjdk-$architecture
  emulator=("$cache/qemu-user/usr/bin/qemu-$cpu-static" -L "$root")
}

need_helm() {
  PATH=$PATH:$cache/helm/bin
  command -v helm >/dev/null || from_conda "$cache/helm" "put helm on PATH" kubernetes-helm
}

# Exports KUBERNETES_BIN, the folder with kube-apiserver and the real kube-proxy.
need_kubernetes() {
  local on_path
  if [ -z "${KUBERNETES_BIN:-}" ]; then
    KUBERNETES_BIN=$cache/kubernetes-$kubernetes_version/bin
    if on_path=$(command -v kube-apiserver) && [ -x "${on_path%/*}/kube-proxy" ]; then
      KUBERNETES_BIN=${on_path%/*}
    elif [ ! -x "$KUBERNETES_BIN/kube-apiserver" ]; then
      from_conda "${KUBERNETES_BIN%/bin}" "set KUBERNETES_BIN to a folder with kube-apiserver and kube-proxy 1.34" \
        "kubernetes-server=$kubernetes_version" "kubernetes-client=$kubernetes_version"
    fi
  fi
  export KUBERNETES_BIN
}

# unpack FOLDER ADVICE PACKAGE... makes a folder from Debian packages. Installing them would start their services.
unpack() {
  local folder=$1 advice=$2 draft package
  shift 2
  command -v apt-get >/dev/null || die "$advice"
  say "Unpacking $* into $folder"
  as_root apt-get update -qq
  mkdir -p "$cache"
  draft=$(mktemp -d "$folder.XXXXXX")
  chmod 755 "$draft"
  (cd "$draft" && apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "$@")
  for package in "$draft"/*.deb; do dpkg-deb --extract "$package" "$draft"; done
  rm -rf "$folder"
  mv "$draft" "$folder"
}

# publish DRAFT FOLDER gives a finished folder its name in one step. If another run was quicker, its folder stays.
publish() {
  chmod 755 "$1"
  mv --no-target-directory "$1" "$2" 2>/dev/null || [ -d "$2" ] || die "cannot rename $1 to $2"
}

# need_unpacked PROGRAM:PACKAGE puts a program on PATH without installing its package.
need_unpacked() {
  local program=${1%:*}
  PATH=$PATH:$cache/$program/usr/bin
  command -v "$program" >/dev/null || unpack "$cache/$program" "put $program on PATH" "${1#*:}"
}

# What scripts/lib/seal needs, and a proxy inside it.
need_seal() { need ip:iproute2 iptables-nft:iptables unshare:util-linux mount:mount; }

# What scripts/lib/with-ipvs needs, which is a guest kernel unless this one has IPVS.
need_ipvs() {
  need ipvsadm:ipvsadm ipset:ipset '/usr/lib/*/libsctp.so.1:libsctp1'
  [ -e /proc/net/ip_vs ] || need_guest
}

need_guest() {
  need linux.uml:user-mode-linux modprobe:kmod busybox:busybox
  # For whole-xstate.c, which says why.
  ! grep -qw amx_tile /proc/cpuinfo || need gcc:gcc /usr/include/elf.h:libc6-dev
}

# Exports GUEST_KERNEL, so that scripts/lib/guest boots Debian 12's kernel under QEMU.
need_qemu() {
  need qemu-system-x86_64:qemu-system-x86 modprobe:kmod busybox:busybox ipvsadm:ipvsadm ipset:ipset
  export GUEST_KERNEL=$cache/kernel-bookworm
  [ -d "$GUEST_KERNEL" ] || scripts/lib/unpack-kernel bookworm "$GUEST_KERNEL"
}

# What the tests and benchmarks need for a cluster of namespaces.
need_lab() {
  need_seal
  need nft:nftables conntrack:conntrack strace:strace openssl:openssl '/usr/lib/*/libsctp.so.1:libsctp1'
  need_unpacked etcd:etcd-server
  need_newer_nft
  need_kubernetes
  export NODEPLANE_BIN=$PWD/daemon/target/nodeplane/bin/nodeplane
  case ${LAB_IPTABLES:-} in
    "") ;;
    newer) need_newer_iptables ;;
    *) die "LAB_IPTABLES is '$LAB_IPTABLES'; set it to 'newer', or unset it for this machine's own iptables" ;;
  esac
}

# Puts iptables 1.8.11 or newer first on PATH, under all its names. Exports LAB_NEWER_IPTABLES, its folder.
need_newer_iptables() {
  local folder=$cache/iptables-trixie version
  [ -d "$folder" ] || scripts/lib/unpack-iptables trixie "$folder"
  export LAB_NEWER_IPTABLES=$folder
  PATH=$folder/path:$PATH
  version=$(iptables-legacy --version | grep -o '[0-9][0-9.]*')
  printf '%s\n' 1.8.11 "$version" | sort --version-sort --check=quiet ||
    die "iptables is $version, not 1.8.11 or newer; remove $folder and try again"
  say "Using iptables $version from $folder"
}

# Exports LAB_NEWER_NFT, a folder with nft 1.1 for PATH.
need_newer_nft() {
  local folder=$cache/nft-trixie
  [ -d "$folder" ] || scripts/lib/unpack-nft trixie "$folder"
  export LAB_NEWER_NFT=$folder/path
}

# What the lab needs on top of that to run pods. Exports CNI_BIN, the folder with the CNI plugins.
need_containers() {
  export CNI_BIN=${CNI_BIN:-/usr/lib/cni}
  need runc:runc "$CNI_BIN/ptp:containernetworking-plugins" busybox:busybox curl:curl
  need_containerd
  need_unpacked docker-registry:docker-registry
}

# Puts the containerd that LAB_CONTAINERD chooses on PATH. Exports LAB_CONTAINERD_VERSION, such as 1.7.24.
need_containerd() {
  local wanted=${LAB_CONTAINERD:-1.7} folder
  case $wanted in
    1.7 | 2)
      # trixie is a stable release, so its version stays. forky's moves.
      local -A releases=([1.7]=trixie [2]=forky)
      folder=$cache/containerd-${releases[$wanted]}
      [ -d "$folder" ] || scripts/lib/unpack-package "${releases[$wanted]}" containerd "$folder"
      PATH=$folder/usr/bin:$PATH
      if [ "$wanted" = 2 ]; then
        # User namespaces need runc 1.2. Debian's builds of that need a newer C library than Debian 12 has.
        [ -d "$cache/runc" ] || from_conda "$cache/runc" "put runc 1.2 or newer into $cache/runc/bin" 'runc>=1.2'
        PATH=$cache/runc/bin:$PATH
      fi
      ;;
    host) need_unpacked containerd:containerd ;;
    *) die "LAB_CONTAINERD is '$wanted'; set it to 1.7, to 2, or to 'host' for this machine's own" ;;
  esac
  LAB_CONTAINERD_VERSION=$(containerd --version | sed -E 's/^containerd \S+ v?([0-9.]+).*/\1/') ||
    die "$(command -v containerd) does not run on this machine; set LAB_CONTAINERD=host"
  [[ $wanted == host || $LAB_CONTAINERD_VERSION == "$wanted".* ]] ||
    die "the containerd in $folder is $LAB_CONTAINERD_VERSION, not $wanted"
  export LAB_CONTAINERD_VERSION
  say "Using containerd $LAB_CONTAINERD_VERSION"
}

# Exports LAB_SYSTEMD, a folder with Debian's systemd for a guest to run. It is never installed, and nothing runs here.
need_systemd() {
  export LAB_SYSTEMD=$cache/systemd
  PATH=$LAB_SYSTEMD/path:$PATH
  need '/usr/lib/*/libapparmor.so.1:libapparmor1' '/usr/lib/*/libip4tc.so.2:libip4tc2' '/usr/lib/*/libkmod.so.2:libkmod2'
  [ ! -e "$LAB_SYSTEMD/path/busctl" ] || return 0
  [ -d "$LAB_SYSTEMD" ] ||
    unpack "$LAB_SYSTEMD" "unpack Debian's systemd and libsystemd-shared into $LAB_SYSTEMD" systemd libsystemd-shared
  # Only the programs that the agent runs go on PATH.
  local program
  mkdir -p "$LAB_SYSTEMD/path"
  for program in systemctl systemd-inhibit busctl; do
    printf '#!/bin/sh\nLD_LIBRARY_PATH=%s exec %s "$@"\n' "$(echo "$LAB_SYSTEMD"/usr/lib/*/systemd)" \
      "$(PATH=$LAB_SYSTEMD/usr/bin:$LAB_SYSTEMD/bin command -v $program)" >"$LAB_SYSTEMD/path/.draft"
    chmod +x "$LAB_SYSTEMD/path/.draft"
    mv "$LAB_SYSTEMD/path/.draft" "$LAB_SYSTEMD/path/$program"
  done
}

# What the guest needs for disks, an NFS server and logind. Programs that would bring services along are only unpacked.
need_guest_services() {
  need mkfs.ext4:e2fsprogs '/usr/lib/*/libtirpc.so.3:libtirpc3' '/usr/lib/*/libwrap.so.0:libwrap0' \
    '/usr/lib/*/libdbus-1.so.3:libdbus-1-3' '/usr/lib/*/libexpat.so.1:libexpat1'
  need_unpacked dbus-daemon:dbus-daemon
  [ -d "$cache/nfs" ] || unpack "$cache/nfs" "unpack Debian's NFS programs into $cache/nfs" nfs-common nfs-kernel-server
  PATH=$PATH:$cache/nfs/usr/sbin:$cache/nfs/sbin
}

# Exports LAB_KUBEADM_ETCD, an etcd for kubeadm's static pod. That of Debian 12 lacks the paths that its probes ask for.
need_kubeadm_etcd() {
  local folder=$cache/etcd-trixie
  [ -d "$folder" ] || scripts/lib/unpack-package trixie etcd-server "$folder"
  export LAB_KUBEADM_ETCD=$folder/usr/bin/etcd
}

need_actionlint() {
  PATH=$PATH:$cache/actionlint/bin
  command -v actionlint >/dev/null || from_conda "$cache/actionlint" "put actionlint on PATH" actionlint
}

# Sets the array lab_java to a Java command with the built lab and its tests on the class path.
need_lab_java() {
  local target=$PWD/integration-tests/target
  need_jdk
  # shellcheck disable=SC2034 # It is for the caller.
  lab_java=("$JAVA_HOME/bin/java" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xmx512m
    --enable-native-access=ALL-UNNAMED -cp "$target/test-classes:$target/classes:$(cat "$target/classpath")")
}

maven() {
  need_jdk
  need mvn:maven
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED \
    --sun-misc-unsafe-memory-access=allow ${MAVEN_OPTS:-}" mvn --batch-mode --no-transfer-progress "$@"
}

# Builds the distribution and the lab, without checks or tests.
build_with_lab() {
  say "Building"
  maven --quiet -Dquick -DskipTests --projects daemon,integration-tests --also-make package
  scripts/lib/assemble
}

# Prints the version of what Maven has built.
built_version() {
  sed -n 's/^version=//p' daemon/target/maven-archiver/pom.properties || die "nothing is built yet; run scripts/build"
}

# pack FOLDER [tar's options...] NAME... prints an archive that does not depend on who made it, or when.
pack() {
  tar --create --directory="$1" --sort=name --owner=0 --group=0 --numeric-owner --mtime="$file_time" "${@:2}"
}
