# shellcheck shell=bash
# A real Slurm, which with_slurm.sh starts.
need_packages slurmctld slurmd slurm-client munge iproute2
