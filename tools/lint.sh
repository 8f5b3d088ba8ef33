# shellcheck shell=bash
# ./dev lint and ./dev format, over the products in PRODUCTS.

# sources EXTENSION...: tracked and new files, NUL-separated.
sources() {
  local folder extension file patterns=()
  for folder in "${PRODUCTS[@]}" tools examples; do
    for extension in "$@"; do patterns+=("$folder/*.$extension"); done
  done
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
    while IFS= read -r -d '' file; do [ ! -f "$file" ] || printf '%s\0' "$file"; done
}

need_linters() {
  need_packages git clang-format clang-tidy
  need_venv lint
  LINT_BIN=$CACHE/venv-lint/bin
  cd "$ROOT" || exit
}

format_sources() {
  need_linters
  sources cpp h c cu cuh | xargs -0r clang-format -i
  sources py pyi | xargs -0r "$LINT_BIN/ruff" check --quiet --fix-only
  sources py pyi | xargs -0r "$LINT_BIN/ruff" format --quiet
}

lint_sources() {
  need_linters
  say "clang-format"
  sources cpp h c cu cuh | xargs -0r clang-format --dry-run -Werror
  say "ruff"
  sources py pyi | xargs -0r "$LINT_BIN/ruff" check --quiet
  sources py pyi | xargs -0r "$LINT_BIN/ruff" format --quiet --diff
  need_test_venv
  local product
  for product in "${PRODUCTS[@]}"; do
    say "mypy: $product"
    sources py pyi | { grep -zE "^($product|tools)/" || true; } | { grep -zvE '/(tests|examples)/' || true; } |
      xargs -0r "$LINT_BIN/mypy" --strict --no-error-summary --python-executable "$VENV/bin/python" \
        --cache-dir "$CACHE/mypy"
    say "clang-tidy: $product"
    ("${product}_configure" >/dev/null)
    "$LINT_BIN/python" tools/tidy.py "build/$product" "$JOBS"
  done
}
