# shellcheck shell=bash
# libFuzzer and clang's sanitizers.
need_packages libclang-rt-dev
