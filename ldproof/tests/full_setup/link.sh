# shellcheck shell=bash
# Sources of an outside CMake project, for ldproof as linker launcher.
need_packages googletest
# Later linkers, for their wordings.
need_packages lld-15 lld-16 lld-19
need_conda_env linkers ld_impl_linux-64 mold || true
