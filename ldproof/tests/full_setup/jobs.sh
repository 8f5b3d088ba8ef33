# shellcheck shell=bash
# CPython's own tests, and a jemalloc that keeps its state in dynamic TLS.
need_packages libpython3.11-testsuite
need_conda_env jemalloc jemalloc || true
