# shellcheck shell=bash
# minic10's part of ./dev.

# The same binary of the example extension is tested under each of these, and under the venv's torch.
MINIC10_TORCH_MATRIX=(
  "1.13.0 pytorch=1.13.0=cpu_py311* numpy<2"
  "2.1.2 pytorch=2.1.2=cpu_generic* numpy<2"
  "2.5.1 pytorch=2.5.1=cpu_generic* numpy"
  "2.10.0 pytorch=2.10.0=cpu_generic* numpy"
)

# minic10_configure [PRESET]
minic10_configure() {
  need_packages g++ cmake ninja-build ccache pkgconf libhwy-dev libgtest-dev libopenblas-dev
  need_test_venv
  cmake -S "$ROOT/minic10" --preset "${1:-dev}" --log-level=WARNING -DPython_EXECUTABLE="$VENV/bin/python" >/dev/null
}

# minic10_make PRESET TARGET...: also lays the Python package out in the build folder's site/.
minic10_make() {
  local preset=$1 folder=$ROOT/build/minic10
  shift
  [ "$preset" = dev ] || folder+=-$preset
  minic10_configure "$preset"
  cmake --build "$folder" -j "$JOBS" --target all "$@"
  cmake --install "$folder" --component python --prefix "$folder/site" >/dev/null
}

minic10_build() { minic10_make dev; }

minic10_install() {
  minic10_build
  cmake --install "$ROOT/build/minic10" --component cpp --prefix "$1" >/dev/null
}

# minic10_pytest BUILD_FOLDER ARGUMENTS...
minic10_pytest() {
  local folder=$1
  shift
  (cd "$ROOT/minic10" && MINIC10_BUILD=$folder PYTHONPATH=$folder/site "$VENV/bin/python" -m pytest -q -n "$JOBS" --dist loadfile "$@")
}

minic10_test() {
  minic10_make dev minic10_test_programs
  "$ROOT/build/minic10/bin/minic10_tests" --gtest_brief=1
  if [ "${1:-}" != --full ]; then
    minic10_pytest "$ROOT/build/minic10"
    return
  fi

  local row specs pythons=()
  for row in "${MINIC10_TORCH_MATRIX[@]}"; do
    read -ra specs <<<"$row"
    need_conda_env "torch-${specs[0]}" python=3.11 "${specs[@]:1}" pytest
    pythons+=("$CACHE/conda/torch-${specs[0]}/bin/python")
  done
  need_venv cuda12
  MINIC10_CUDA_PYTHONS=$CACHE/venv-cuda12/bin/python MINIC10_TORCH_PYTHONS="${pythons[*]}" \
    minic10_pytest "$ROOT/build/minic10" --full

  local preset
  for preset in tsan asan; do
    minic10_make "$preset" minic10_tests minic10_parity
    "$ROOT/build/minic10-$preset/bin/minic10_tests" --gtest_brief=1
    "$ROOT/build/minic10-$preset/bin/minic10_parity" >/dev/null
  done
  # Python is not built with the sanitizer, and never frees some of its memory.
  LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)" \
    CXXFLAGS="-O0 -fsanitize=address,undefined" ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 minic10_pytest "$ROOT/build/minic10-asan" tests/python
}

# Fails where `./dev test` would skip.
minic10_test_gpu() {
  minic10_build
  "$VENV/bin/python" -c 'import torch; exit(not torch.cuda.is_available())' ||
    die "torch sees no GPU; it needs an NVIDIA driver for CUDA 13"
  if ! command -v nvcc >/dev/null && [ -z "${CUDA_HOME:-}" ] && [ ! -x /usr/local/cuda/bin/nvcc ]; then
    need_venv nvcc
    CUDA_HOME=$(echo "$CACHE"/venv-nvcc/lib/python*/site-packages/nvidia/cu13)
    export CUDA_HOME
  fi
  PYTHONPATH=$ROOT/build/minic10/site "$VENV/bin/python" -c 'from minic10._cuda import Toolkit; Toolkit.find().nvcc()'
  minic10_pytest "$ROOT/build/minic10" tests/cuda/test_cuda.py::test_its_numbers_on_a_gpu
}

minic10_bench() {
  minic10_make dev minic10_bench_programs
  PYTHONPATH=$ROOT/build/minic10/site "$VENV/bin/python" "$ROOT/minic10/bench/compare.py" "$ROOT/build/minic10" "$@"
}
