# shellcheck shell=bash
# Sources of an outside CMake project, for ldproof as linker launcher.
need_packages googletest
