#!/usr/bin/env bash
# usage: run.sh [FOLDER]. Builds into FOLDER, or a temporary one, and writes nowhere else.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
prefix=${NCCL_HOME:-${CUDA_HOME:-/usr/local/cuda}}
ldproof=("${LDPROOF:-ldproof}")
command -v "${ldproof[0]}" >/dev/null || ldproof=("$here/../../dev" ldproof)

lib=
for folder in "$prefix"/lib64 "$prefix"/lib "$prefix"/lib/*-linux-gnu; do
  [ -n "$lib" ] || [ ! -e "$folder/libnccl.so.2" ] || lib=$folder
done
if [ -z "$lib" ] || [ ! -e "$prefix/include/nccl.h" ]; then
  echo "run.sh: no nccl.h and libnccl.so.2 under $prefix; set NCCL_HOME" >&2
  exit 2
fi

out=${1:-$(mktemp -d)}
[ $# -gt 0 ] || trap 'rm -r "$out"' EXIT
mkdir -p "$out/impostor"
out=$(cd "$out" && pwd)

# -g3 keeps the header's macros in the binary, where ldproof reads NCCL_VERSION_CODE.
cc -O2 -g3 "$here/probe.c" -o "$out/probe" -I"$prefix/include" -I"${CUDA_HOME:-/usr/local/cuda}/include" \
  -L"$lib" -l:libnccl.so.2 -ldl -Wl,--enable-new-dtags,-rpath,"$lib"
cc -O2 -shared -fPIC "$here/impostor.c" -o "$out/impostor/libnccl.so.2" -Wl,-soname,libnccl.so.2

echo "== by default"
env -u LD_LIBRARY_PATH "${ldproof[@]}" run --probe -o "$out/default.json" -- "$out/probe"
echo
echo "== the same binary, with the impostor on LD_LIBRARY_PATH"
LD_LIBRARY_PATH=$out/impostor "${ldproof[@]}" run --probe -o "$out/overridden.json" -- "$out/probe"
echo
echo "== what changed"
"${ldproof[@]}" diff "$out/default.json" "$out/overridden.json" || [ $? = 1 ]
