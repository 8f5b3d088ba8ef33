// Whether torch.utils.cpp_extension could compile an extension with the tools that it would find.
#include <fmt/core.h>

#include "base/path.h"
#include "rules/toolchain/supplies.h"
#include "system/gpu_driver.h"

namespace ldproof {
namespace {

class ToolchainJudge {
 public:
  ToolchainJudge(const Machine& machine, const Toolchain& tools, Diagnoses& found)
      : machine_(machine), tools_(tools), site_(tools.site), found_(found) {}

  void judge_basics() {
    if (python_include_folder(machine_, site_).empty())
      offer_header(machine_, site_, "Python.h",
                   add(Code::kHeaderMissing, "this Python has no `Python.h`, so no extension can be compiled",
                       site_.python));
    if (tools_.cxx.path.empty())
      offer_tool(
          machine_, site_, tools_.cxx.name,
          add(Code::kToolMissing, fmt::format("the C++ compiler `{}` is not installed", tools_.cxx.name)));
    if (tools_.torch && machine_.system.find_program("ninja", site_.environment).empty())
      offer_tool(
          machine_, site_, "ninja",
          add(Code::kToolMissing, "there is no `ninja` on PATH, which torch needs to compile at run time", "",
              Severity::kWarning));
    if (tools_.is_needed && !tools_.cxx.path.empty() && !tools_.cxx.major)
      add(Code::kNotChecked,
          fmt::format("the version of `{}` is not known, so it was not checked", tools_.cxx.path), "",
          Severity::kNote);
    // The first releases that take -std=c++20, and the oldest gcc that torch's C++17 headers accept.
    uint64_t oldest = tools_.cxx_standard == "17" && tools_.cxx.is_clang ? 5
                      : tools_.cxx_standard == "17"                      ? 9
                                                                         : 10;
    if (compare_versions(tools_.cxx_standard, "17") >= 0 && tools_.cxx.major.value_or(oldest) < oldest)
      add(Code::kToolchainMismatch,
          fmt::format("{} needs C++{}, and `{}` is release {}", torch_label(), tools_.cxx_standard,
                      tools_.cxx.name, *tools_.cxx.major),
          tools_.cxx.path)
          .advise(fmt::format("install release {} or later, and name it in CC and CXX", oldest));
  }

  void judge_toolkit() {
    const CudaToolkit& toolkit = tools_.toolkit;
    if (toolkit.nvcc.empty()) {
      std::string message = "there is no CUDA toolkit, so no CUDA extension can be compiled";
      if (!toolkit.home.empty())
        message = fmt::format("CUDA_HOME is `{}`, which has no `bin/nvcc`", toolkit.home);
      bool was_named = !variable(site_.environment, "CUDA_HOME").empty();
      return offer_toolkit(
          machine_, site_,
          add(Code::kToolMissing, message, "", was_named ? Severity::kError : Severity::kWarning));
    }
    if (!toolkit.version.empty() &&
        version_prefix(toolkit.version, 1) != std::to_string(*tools_.torch->cuda)) {
      std::string own = torch_build_value(machine_.files, tools_.torch->core, "cuda");
      return offer_toolkit(
          machine_, site_,
          add(Code::kToolchainMismatch,
              fmt::format("the toolkit in CUDA_HOME, `{}`, is CUDA {}; {} was built with CUDA {}",
                          toolkit.home, toolkit.version, torch_label(),
                          own.empty() ? std::to_string(*tools_.torch->cuda) : own),
              toolkit.nvcc));
    }
    judge_host_compiler();
    judge_targets();
  }

 private:
  std::string torch_label() const { return "torch " + tools_.torch->version; }

  Diagnosis& add(Code code, std::string message, std::string culprit = "",
                 Severity severity = Severity::kError) {
    Diagnosis& diagnosis = found_.emplace_back(Diagnosis{code, tools_.is_needed ? severity : Severity::kNote,
                                                         std::move(message), std::move(culprit)});
    diagnosis.subjects = {{Subject::kTopic, std::to_string(found_.size())}};
    return diagnosis;
  }

  void judge_host_compiler() {
    const Compiler& host = tools_.host_of_nvcc;
    if (host.path.empty() && !tools_.cxx.path.empty())
      offer_tool(machine_, site_, host.name,
                 add(Code::kToolMissing, fmt::format("`{}`, which nvcc calls, is not installed", host.name)));
    std::optional<uint64_t> newest = host.is_clang ? tools_.toolkit.newest_clang : tools_.toolkit.newest_gcc;
    if (!newest || host.major.value_or(0) <= *newest) return;
    const char* family = host.is_clang ? "clang" : "gcc";
    Diagnosis& diagnosis =
        add(Code::kToolchainMismatch,
            fmt::format("nvcc {} takes {} up to {}, and `{}` is {} {}", tools_.toolkit.version, family,
                        *newest, host.name, family, *host.major),
            host.path);
    offer_older_gcc(machine_, site_, tools_.toolkit.newest_gcc.value_or(0), diagnosis);
  }

  void judge_targets() {
    std::string_view list = variable(site_.environment, "TORCH_CUDA_ARCH_LIST");
    Strings targets = targets_in_arch_list(list);
    if (list.empty() || list == "native") {
      std::optional<KernelDriver> driver = read_kernel_driver(machine_.files);
      if (!driver && tools_.is_needed)
        add(Code::kToolchainMismatch,
            "with no GPU here, torch cannot choose the architectures to compile for", "", Severity::kNote)
            .advise("set TORCH_CUDA_ARCH_LIST, as in 8.0;9.0");
      for (size_t i = 0; driver && i < driver->gpus.size(); ++i) add_unique(targets, driver->gpus[i].target);
    }
    std::erase_if(targets, [&](const std::string& target) {
      return target.empty() || tools_.nvcc_targets.empty() || has(tools_.nvcc_targets, target);
    });
    if (targets.empty()) return;
    Diagnosis& diagnosis =
        add(Code::kToolchainMismatch,
            fmt::format("nvcc {} cannot compile for {}", tools_.toolkit.version, some_of(targets)),
            tools_.toolkit.nvcc);
    diagnosis.add_fact("it has", join(tools_.nvcc_targets, " "));
    offer_other_targets(site_, targets, diagnosis);
  }

  const Machine& machine_;
  const Toolchain& tools_;
  const BuildSite& site_;
  Diagnoses& found_;
};

}  // namespace

void judge_toolchain(const Machine& machine, const Toolchain& tools, Diagnoses& found) {
  ToolchainJudge judge(machine, tools, found);
  judge.judge_basics();
  if (tools.torch && tools.torch->cuda) judge.judge_toolkit();
}

}  // namespace ldproof
