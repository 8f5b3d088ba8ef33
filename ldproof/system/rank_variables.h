// The variables that tell a process its place in a job. The audit module, which has no libc, shares them.
#pragma once

namespace ldproof {

// clang-format off
inline const char kRankVariables[][32] = {
    "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_PORT", "CROSS_RANK", "LOCAL_SIZE",
    "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "TORCHELASTIC_MAX_RESTARTS", "RAY_JOB_ID",
    "HOROVOD_RANK", "HOROVOD_SIZE", "HOROVOD_LOCAL_SIZE",
    "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
    "PALS_RANKID", "PALS_LOCAL_SIZE", "PALS_APID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS",
    "PMIX_RANK", "PMIX_NAMESPACE", "JOB_COMPLETION_INDEX", "PBS_JOBID", "LSB_JOBID",
    "SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"};
// clang-format on

}  // namespace ldproof
