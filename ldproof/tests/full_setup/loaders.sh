# shellcheck shell=bash
# Older and newer glibc loaders, AArch64 under emulation, and conda's torch.
need_packages qemu-user libc6-arm64-cross
for release in 2.17 2.28 2.34 2.39; do
  need_conda_env "glibc-$release" "sysroot_linux-64=$release" || true
done
need_conda_torch || true
need_venv stack
