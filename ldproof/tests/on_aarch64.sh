#!/usr/bin/env bash
# Cross-builds ldproof for AArch64, and runs the loader tests on that build under qemu-user, with AArch64 fixtures.
#
# usage: on_aarch64.sh [PYTEST-ARGUMENT...]
#
# Debian's cross compiler cannot be installed beside gcc-multilib, which the other tests need. So it is unpacked into
# the cache with the arm64 libraries, and laid over /usr in a private namespace. That namespace has a binfmt_misc of
# its own, which takes Linux 6.7. Nothing outside it changes.
set -euo pipefail
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
. "$ROOT/tools/setup.sh"
. "$ROOT/ldproof/dev.sh"
TREE=$CACHE/aarch64
BUILD=$ROOT/build/ldproof-aarch64

PACKAGES=(
  qemu-user-static binutils-aarch64-linux-gnu {cpp,gcc,g++}-12-aarch64-linux-gnu
  {libc6,libc6-dev,linux-libc-dev,libgcc-s1,libgcc-12-dev,libstdc++6,libstdc++-12-dev}-arm64-cross
  {libc6,libgcc-s1,libstdc++6,libiberty-dev,libminizip-dev,libsqlite3-dev,libssl-dev,zlib1g-dev}:arm64
  {libdw-dev,libelf-dev,libbz2-dev,liblzma-dev,libc-bin}:arm64
)

unpack_packages() {
  [ "$(cat "$TREE/.packages" 2>/dev/null)" = "${PACKAGES[*]}" ] && return 0
  say "unpacking the AArch64 toolchain into $TREE"
  rm -rf "$TREE"
  mkdir -p "$TREE"/{apt/lists/partial,apt/debs,usr/lib,compilers}
  ln -s usr/lib "$TREE/lib"
  local deb members apt=(apt-get -qq -o Dir::State::Lists="$TREE/apt/lists" -o Dir::Cache="$TREE/apt"
    -o APT::Architectures::=amd64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  (cd "$TREE/apt/debs" && "${apt[@]}" download "${PACKAGES[@]}")
  for deb in "$TREE"/apt/debs/*.deb; do
    # Of libc-bin only /sbin/ldconfig is wanted; its /usr would hide this machine's tools.
    [[ $deb == */libc-bin_* ]] && members=(./sbin) || members=()
    dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$TREE" --keep-directory-symlink "${members[@]}"
  done
  rm -rf "$TREE/apt"
  ln -s ../usr/bin/aarch64-linux-gnu-gcc-12 "$TREE/compilers/gcc"
  ln -s ../usr/bin/aarch64-linux-gnu-g++-12 "$TREE/compilers/g++"
  ln -s ../usr/bin/aarch64-linux-gnu-objcopy "$TREE/compilers/objcopy"
  ln -s ../usr/bin/aarch64-linux-gnu-strip "$TREE/compilers/strip"
  printf '%s' "${PACKAGES[*]}" >"$TREE/.packages"
}

if [ -z "${INSIDE_AARCH64_NAMESPACE:-}" ]; then
  need_packages "${LDPROOF_BUILD_PACKAGES[@]}" "${LDPROOF_TEST_PACKAGES[@]}"
  need_test_venv
  unpack_packages
  INSIDE_AARCH64_NAMESPACE=1 VENV=$VENV exec unshare --user --map-root-user --mount bash "${BASH_SOURCE[0]}" "$@"
fi

mount -t overlay -o "lowerdir=$TREE/usr:/usr" none /usr
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc || die "a private binfmt_misc takes Linux 6.7 or later"
grep -v '^#' /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register

[ -f "$BUILD/build.ninja" ] ||
  cmake -S "$ROOT/ldproof" --preset release -B "$BUILD" --log-level=WARNING \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CROSSCOMPILING_EMULATOR=/usr/bin/env \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc-12 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++-12
ninja -C "$BUILD" -j "$JOBS" ldproof

ulimit -c 0
cd "$ROOT/ldproof/tests"
[ $# -gt 0 ] || set -- test_differential.py test_loader_rules.py test_findings_loading.py test_findings_symbols.py test_run.py
PATH=$TREE/compilers:$PATH QEMU_CPU=cortex-a53 LDPROOF=$BUILD/bin/ldproof LDPROOF_AARCH64_LDCONFIG=$TREE/sbin/ldconfig \
  "$VENV/bin/python" -m pytest -q -rs -n "$JOBS" -p no:cacheprovider -m 'not native and not full' -k 'not musl' "$@"
