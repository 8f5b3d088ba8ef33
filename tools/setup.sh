# shellcheck shell=bash
# Installs what ./dev needs. Expects ROOT; sets CACHE, which lies outside the checkout so that clones share it.

CACHE=${LDPROOF_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ldproof-dev}
JOBS=${JOBS:-$(nproc)}

say() { printf 'dev: %s\n' "$*" >&2; }
die() { say "$@"; exit 2; }

# need_packages DEB...
need_packages() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    say "not a Debian system; make sure that the equivalents of these are installed: $*"
    return 0
  fi
  local installed package missing=() as_root=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || die "missing packages; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; } </dev/null >&2 ||
    die "could not install: ${missing[*]}"
}

# need_venv NAME: makes $CACHE/venv-NAME hold tools/requirements-NAME.txt. The stamp is written last, so an
# interrupted install is resumed.
need_venv() {
  local venv=$CACHE/venv-$1 requirements=$ROOT/tools/requirements-$1.txt
  cmp -s "$requirements" "$venv/.requirements" && "$venv/bin/python" -c '' 2>/dev/null && return 0
  need_packages python3 python3-venv python3-dev
  say "installing the Python packages of tools/requirements-$1.txt"
  mkdir -p "$CACHE"
  "$venv/bin/python" -c '' 2>/dev/null || python3 -m venv --clear "$venv"
  "$venv/bin/python" -m pip install --quiet -r "$requirements" >&2
  cp "$requirements" "$venv/.requirements"
}

need_test_venv() {
  need_venv test
  # shellcheck disable=SC2034
  VENV=$CACHE/venv-test
}

# need_conda_env NAME SPEC...: makes $CACHE/conda/NAME from conda-forge.
need_conda_env() {
  local prefix=$CACHE/conda/$1
  shift
  [ "$(cat "$prefix/.specs" 2>/dev/null)" = "$*" ] && return 0
  command -v micromamba >/dev/null || { say "micromamba is not on PATH, so there is no $prefix"; return 1; }
  say "creating $prefix"
  rm -rf "$prefix"
  MAMBA_ROOT_PREFIX=$CACHE/mamba micromamba create -y -q --override-channels -c conda-forge -p "$prefix" "$@" >&2 &&
    printf '%s' "$*" >"$prefix/.specs"
}
