#include "components/catalogue.h"

#include <fmt/core.h>

#include "base/path.h"
#include "base/text.h"

namespace ldproof {
namespace {

std::string three_parts(uint64_t major, uint64_t minor, uint64_t patch) {
  return major >= 1 && major < 100 && minor < 256 && patch < 256
             ? fmt::format("{}.{}.{}", major, minor, patch)
             : "";
}

std::string thousands(uint64_t code) { return three_parts(code / 1000, code % 1000 / 100, code % 100); }
std::string ten_thousands(uint64_t code) { return three_parts(code / 10000, code % 10000 / 100, code % 100); }
std::string by_size(uint64_t code) { return code < 10000 ? thousands(code) : ten_thousands(code); }
std::string cublas_code(uint64_t code) { return code < 100000 ? thousands(code) : ten_thousands(code); }
std::string low_bytes(uint64_t code) { return three_parts(code >> 16, code >> 8 & 255, code & 255); }
std::string python_code(uint64_t code) { return low_bytes((code & 0xffffffff) >> 8); }

using enum VersionSource::Kind;
constexpr VersionSource kName = {kFileName};
constexpr VersionSource kToolkitMarker = {kMarker, ", V"};
constexpr unsigned kNvidia = kCudaToolkit | kCarriesJob;
constexpr unsigned kMath = kHeadline | kNvidia | kChoosesGpuCode;
constexpr unsigned kExtra = kNvidia | kChoosesGpuCode | kGpuCodeOptional;
constexpr unsigned kNccl = kNvidia | kNeedsNoOlderMinor | kServesOlderBuilds | kGpuStack | kNumberedAsPackage;
constexpr unsigned kCudnn = kNccl | kExtra;
constexpr unsigned kFabric = kSiteProvided | kCarriesJob;

// The first row that fits a file wins, and within it the first source that answers.
// clang-format off
constexpr ComponentRule kCatalogue[] = {
  {"torch", "libtorch_cpu.so", "torch pytorch libtorch", kHeadline | kCarriesJob | kNumberedAsPackage, {{kReturned, "aoti_torch_abi_version", decode_torch_version}}, "", "torch"},
  {"torch", "libtorch_cuda.so libtorch_hip.so", "torch pytorch libtorch", kHeadline | kCarriesJob | kNumberedAsPackage, {}, "", "torch"},
  {"torch", "libtorch.so libtorch_python.so libc10.so libc10_cuda.so libc10_hip.so", "torch pytorch libtorch", kCarriesJob | kNumberedAsPackage, {}, "", "torch"},
  {"nccl", "libnccl.so* libnccl-????????.so*", "nccl libnccl* nvidia-nccl*", kHeadline | kNccl,
   {{kStored, "ncclGetVersion", by_size}, {kMarker, "NCCL version ", nullptr, "+cuda"}, kName}},
  {"rccl", "librccl.so*", "rccl librccl*", kHeadline | kGpuStack | kCarriesJob, {{kMarker, "RCCL version ", nullptr, "+hip"}, {kMarker, "RCCL version : "}}},
  {"cuda-driver", "libcuda.so*", "libcuda1 libnvidia-compute-* cuda-compat*", kHeadline | kSiteProvided | kDriver | kGpuStack | kCarriesJob | kChoosesGpuCode | kGpuCodeOptional,
   {kName, {kMarker, "Version ", nullptr, ". Copyright"}, {kMarker, "libnvidia-gpucomp.so."}}},
  {"nvml", "libnvidia-ml.so*", "libnvidia-ml1", kSiteProvided | kDriver | kCarriesJob, {kName}},
  {"cudart", "libcudart.so* libcudart[-.]*.so*", "cuda-cudart* nvidia-cuda-runtime* libcudart*", kHeadline | kNvidia | kGpuStack | kServesOlderBuilds, {{kUnnamedGetter, "", decode_cuda_version}, kName}},
  {"cudnn", "libcudnn_graph.so*", "*cudnn*", kHeadline | kCudnn, {{kWithinGetter, "cudnnGetVersion", by_size}, {kNumber, "cudnn_graph_version", low_bytes}, kName}, "", "cudnn"},
  {"cudnn", "libcudnn_ops*.so*", "*cudnn*", kCudnn, {{kNumber, "cudnn_ops_infer_version", low_bytes}, kName}, "", "cudnn"},
  {"cudnn", "libcudnn_adv*.so*", "*cudnn*", kCudnn, {{kNumber, "cudnn_adv_infer_version", low_bytes}, kName}, "", "cudnn"},
  {"cudnn", "libcudnn.so*", "*cudnn*", kHeadline | kCudnn, {{kReturned, "cudnnGetVersion", by_size}, kName}, "", "cudnn"},
  {"cudnn", "libcudnn_*.so*", "*cudnn*", kCudnn, {kName}, "", "cudnn"},
  {"cublas", "libcublas.so*", "*cublas*", kMath, {kName}, "", "cublas"},
  {"cublaslt", "libcublasLt.so*", "*cublas*", kMath, {{kWithinGetter, "cublasLtGetVersion", cublas_code}, kName}, "", "cublas"},
  {"cufft", "libcufft.so*", "*cufft*", kHeadline | kExtra, {{kStored, "cufftGetVersion", thousands}, kName}},
  {"curand", "libcurand.so*", "*curand*", kMath, {{kWithinGetter, "curandGetVersion", thousands}, kName}},
  {"cusolver", "libcusolver.so*", "*cusolver*", kMath, {kName}},
  {"cusparse", "libcusparse.so*", "*cusparse*", kMath, {{kWithinGetter, "cusparseGetVersion", thousands}, kName}},
  {"cusparselt", "libcusparseLt.so*", "*cusparselt*", kExtra, {kName}},
  {"cufile", "libcufile.so*", "*cufile*", kExtra, {kName}},
  {"cupti", "libcupti.so*", "*cupti*", kExtra},
  {"nvshmem", "libnvshmem_host.so*", "*nvshmem*", kExtra, {kName}},
  {"nvjitlink", "libnvJitLink.so*", "*nvjitlink*", kHeadline | kExtra | kNeedsNoOlderMinor | kServesOlderBuilds, {kToolkitMarker, {kStoredPair, "nvJitLinkVersion"}, kName}},
  {"nvrtc", "libnvrtc.so* libnvrtc.alt.so*", "*nvrtc*", kHeadline | kExtra, {kToolkitMarker, {kStoredPair, "nvrtcVersion"}, kName}},
  {"hip", "libamdhip64.so*", "hip-runtime-amd libamdhip64*", kHeadline | kFabric, {kName}},
  {"mkl", "libmkl_core.so* libmkl_rt.so*", "mkl intel-oneapi-mkl* libmkl-*", kHeadline, {}, "", "mkl"},
  {"mkl", "libmkl_*.so*", "mkl intel-oneapi-mkl* libmkl-*", 0, {}, "", "mkl"},
  {"openblas", "libopenblas*.so* libscipy_openblas*.so*", "*openblas*", kHeadline, {{kMarker, "OpenBLAS "}}},
  {"blis", "libblis.so*", "*blis*", kHeadline},
  {"blas", "libblas.so*", "libblas* blas", kHeadline},
  {"onednn", "libdnnl.so*", "onednn libdnnl*", 0},
  {"libomp", "libomp.so* libomp-*.so*", "llvm-openmp libomp*", kHeadline},
  {"libiomp5", "libiomp5.so* libiomp5-*.so*", "intel-openmp", kHeadline, {{kMarker, "Intel(R) OMP version: "}}},
  {"libgomp", "libgomp.so* libgomp-*.so*", "libgomp*", kHeadline | kCompilerRuntime, {{kNewestVersion, "GOMP_"}}},
  {"tbb", "libtbb.so*", "tbb libtbb*", kSiteProvided},
  {"openmpi", "libmpi.so*", "*openmpi*", kHeadline | kFabric, {{kString, "ompi_version_string"}}, "ompi_mpi_comm_world"},
  {"mpich", "libmpi.so* libmpich.so*", "*mpich* impi*", kHeadline | kFabric, {{kString, "MPII_Version_string"}}, "MPIR_Dup_fn"},
  {"mpi", "libmpi.so* libmpi_*.so* libmpicxx.so* liboshmem.so* libpmi*.so*", "", kFabric},
  {"ibverbs", "libibverbs.so* librdmacm.so* libmlx5.so* libefa.so*", "rdma-core libibverbs* librdmacm* ibverbs-providers", kFabric},
  {"ucx", "libucp.so* libuct.so* libucs.so* libucm.so*", "ucx libucx*", kFabric},
  {"libfabric", "libfabric.so*", "libfabric*", kFabric},
  {"libstdc++", "libstdc++.so*", "libstdcxx* libstdc++*", kHeadline | kCompilerRuntime, {{kNewestVersion, "GLIBCXX_"}}},
  {"libgcc", "libgcc_s.so*", "libgcc*", kCompilerRuntime},
  {"libgfortran", "libgfortran.so* libgfortran-*.so* libquadmath.so* libatomic.so*", "libgfortran*", kCompilerRuntime},
  {"glibc", "libc.so.6", "libc6 glibc", kHeadline | kCompilerRuntime, {{kMarker, "release version "}, {kNewestVersion, "GLIBC_"}}},
  {"musl", "libc.musl-*.so* ld-musl-*.so* libc.so", "musl", kHeadline | kCompilerRuntime, {}, "__dls3"},
  {"python", "libpython3.*.so* python*", "python python3.* libpython*", kHeadline, {{kNumber, "Py_Version", python_code}}, "Py_GetVersion"},
};
// clang-format on

}  // namespace

std::span<const ComponentRule> catalogue() { return kCatalogue; }

const ComponentRule* rule_for_name(std::string_view soname) {
  std::string name = base_name(soname);
  for (const ComponentRule& rule : kCatalogue)
    if (rule.exports.empty() && any_glob_matches(rule.sonames, name)) return &rule;
  return nullptr;
}

bool component_has_trait(std::string_view component, Trait trait) {
  return std::ranges::any_of(
      kCatalogue, [&](const ComponentRule& rule) { return rule.name == component && (rule.traits & trait); });
}

std::string decode_nccl_version(uint64_t code) { return by_size(code); }
std::string decode_torch_version(uint64_t code) { return low_bytes(code >> 40); }
std::string decode_cudnn_version(uint64_t code) { return by_size(code); }

std::string decode_cuda_version(uint64_t code) {
  return code >= 1000 && code < 100000 && code % 10 == 0 ? fmt::format("{}.{}", code / 1000, code % 1000 / 10)
                                                         : "";
}

}  // namespace ldproof
