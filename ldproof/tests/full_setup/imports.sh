# shellcheck shell=bash
# Each Python whose import is modelled, and widely used binary packages from PyPI and conda-forge.
for release in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
  need_conda_env "python-$release" "python=$release" || true
done
need_conda_env python-3.14t python=3.14 python-freethreading || true
need_venv binaries
need_conda_env binaries python=3.13 brotli-python cffi fiona mpi4py mpich pycairo pycurl pyodbc rtree \
  python-snappy pyfftw zstandard || true
