# shellcheck shell=bash
# Runtimes with signal handlers of their own, another MPI, nanobind, and NVIDIA's own libcuda.
need_packages golang-go rustc libmpich12
need_venv bindings
need_conda_env cuda-compat cuda-compat-impl || true
