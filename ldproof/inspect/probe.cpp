#include "inspect/probe.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <set>

#include "base/io.h"
#include "base/path.h"
#include "components/catalogue.h"
#include "system/system.h"

extern "C" const char ldproof_probe_helper[], ldproof_probe_helper_end[];

namespace ldproof {
namespace {

struct VersionCall {
  std::string_view component;
  const char* function;
  // i: f(int*). 2: f(int*, int*). p: f(which, int*). r: returns it. s: returns text. b, m: fill a buffer.
  const char* shape;
  VersionDecoder decode = nullptr;
  bool speaks_for_file = true;  // false where it answers for another file, or with another kind of number
};

const VersionCall kVersionCalls[] = {
    {"nccl", "ncclGetVersion", "i", decode_nccl_version},
    {"rccl", "ncclGetVersion", "i", decode_nccl_version},
    {"cudart", "cudaRuntimeGetVersion", "i", decode_cuda_version},
    {"cuda-driver", "cuDriverGetVersion", "i", decode_cuda_version, false},
    {"cudnn", "cudnnGetVersion", "r", decode_cudnn_version, false},
    {"cublas", "cublasGetProperty", "p", nullptr, false},
    {"cublaslt", "cublasLtGetProperty", "p"},
    {"cufft", "cufftGetProperty", "p"},
    {"curand", "curandGetProperty", "p"},
    {"cusolver", "cusolverGetProperty", "p"},
    {"cusparse", "cusparseGetProperty", "p"},
    {"nvjitlink", "nvJitLinkVersion", "2"},
    {"nvrtc", "nvrtcVersion", "2"},
    {"torch", "aoti_torch_abi_version", "r", decode_torch_version},
    {"mkl", "MKL_Get_Version_String", "b", nullptr, false},
    {"openblas", "openblas_get_config", "s"},
    {"openmpi", "MPI_Get_library_version", "m"},
    {"mpich", "MPI_Get_library_version", "m"},
};

std::string version_in_banner(std::string_view text) {
  for (std::string_view word : words(text, " \t\n,-v"))
    if (glob_matches("[0-9]*.[0-9]*", word))
      return std::string(word.substr(0, word.find_first_not_of("0123456789.")));
  return "";
}

void add_dependencies(const ProcessReport& process, const ObjectReport& object, std::set<std::string>& seen,
                      Strings& paths) {
  for (const NeedReport& need : object.needs) {
    const ObjectReport* next = process.object(need.path);
    if (!next || !seen.insert(need.path).second) continue;
    add_dependencies(process, *next, seen, paths);
    // The child has the C library of the loader that starts it.
    if (next->found_by != "interpreter" && next->soname != "libc.so.6")
      paths.push_back(next->path.starts_with('/') ? next->path : next->realpath);
  }
}

struct ChildResult {
  std::string answers;
  int status = 0;
  bool timed_out = false;
};

ChildResult run_helper(const std::string& loader, const Strings& variables) {
  Descriptor helper(memfd_create("ldproof-probe", MFD_CLOEXEC)),
      answers(memfd_create("ldproof-answers", MFD_CLOEXEC));
  write_descriptor(helper.get(),
                   {ldproof_probe_helper, reinterpret_cast<uintptr_t>(ldproof_probe_helper_end) -
                                              reinterpret_cast<uintptr_t>(ldproof_probe_helper)},
                   "the probe");
  std::vector<const char*> environment;
  for (const std::string& entry : variables) environment.push_back(entry.c_str());
  environment.push_back(nullptr);
  const char* argv[] = {loader.c_str(), "/proc/self/fd/4", nullptr};
  pid_t child = fork();
  if (child < 0) throw_system_error("the probe", errno);
  if (child == 0) {
    const rlimit no_core = {0, 0};
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &no_core);
    int null = open("/dev/null", O_RDWR),
        moved[] = {fcntl(answers.get(), F_DUPFD_CLOEXEC, 10), fcntl(helper.get(), F_DUPFD_CLOEXEC, 10)};
    for (int stream = 0; stream < 5; ++stream) dup2(stream < 3 ? null : moved[stream - 3], stream);
    execve(argv[0], const_cast<char**>(argv), const_cast<char**>(environment.data()));
    _exit(127);
  }
  auto seconds = parse_number(variable(own_environment(), "LDPROOF_PROBE_SECONDS")).value_or(10);
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  ChildResult result;
  // The child is not reaped until its group is killed, so that the number cannot have passed to another.
  for (siginfo_t ended = {}; waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid;
       usleep(1000))
    if ((result.timed_out = std::chrono::steady_clock::now() > deadline)) break;
  kill(-child, SIGKILL);
  kill(child, SIGKILL);
  waitpid(child, &result.status, 0);
  lseek(answers.get(), 0, SEEK_SET);
  result.answers = read_descriptor(answers.get(), "the probe's answer");
  return result;
}

std::string file_mapped_at(std::string_view maps, uint64_t address) {
  for (std::string_view line : words(maps, "\n"))
    if (auto range = words(line, "- "); contains(line, "/") && range.size() > 2 &&
                                        parse_number(range[0], 16) <= address &&
                                        address < parse_number(range[1], 16))
      return std::string(line.substr(line.find('/')));
  return "";
}

ProbeReport read_answers(const FileSystem& files, const VersionCall& call, const ChildResult& child) {
  auto entries = words(child.answers, {"\0", 1});
  Environment said = parse_environment({entries.begin(), entries.end()});
  ProbeReport probe{call.function, "failed"};
  std::string mapped = file_mapped_at(said["maps"], parse_number(said["address"]).value_or(0));
  if (!mapped.empty() && files.status(mapped).id == files.status(said["dladdr"]).id)
    probe.answered_by = mapped;
  const char* stage = said["dladdr"].empty() ? "while it was loaded" : "in the call";
  probe.version = call.decode
                      ? (said["number"].empty() ? "" : call.decode(parse_number(said["number"]).value_or(0)))
                      : version_in_banner(said["text"]);
  if (!probe.version.empty()) {
    probe.outcome = "answered";
    if (call.component == "cuda-driver") probe.detail = "the newest CUDA that it supports";
  } else if (child.timed_out) {
    probe.outcome = "timed-out", probe.detail = stage;
  } else if (WIFSIGNALED(child.status)) {
    probe.outcome = "crashed", probe.detail = fmt::format("{} {}", strsignal(WTERMSIG(child.status)), stage);
  } else {
    probe.detail = !said["error"].empty()    ? said["error"]
                   : !said["status"].empty() ? "it returned error " + said["status"]
                   : child.status || said["dladdr"].empty()
                       ? fmt::format("exit status {} {}", WEXITSTATUS(child.status), stage)
                       : "its answer is no version: " + said["number"] + said["text"].substr(0, 80);
  }
  return probe;
}

std::optional<ProbeReport> probe_object(const System& system, const Report& report,
                                        const ProcessReport& process, const ObjectReport& object,
                                        const VersionCall& call) {
  const ElfFile* file = system.elf(object.realpath);
  if (!report.root.empty() || !object.on_disk.empty() || !file || file->build_id() != object.build_id ||
      file->bytes().size() != object.size)
    return ProbeReport{call.function, "skipped", "", "", "these bytes are not at this path on this machine"};
  if (!file->symbols().find(call.function)) return std::nullopt;
  if (file->architecture() != host_architecture())
    return ProbeReport{call.function, "skipped", "", "", "it is for another CPU"};
  Strings variables = {"LDPROOF_PROBE_FILE=" + (object.path.starts_with('/') ? object.path : object.realpath),
                       std::string("LDPROOF_PROBE_FUNCTION=") + call.function,
                       std::string("LDPROOF_PROBE_SHAPE=") + call.shape},
          dependencies;
  std::set<std::string> seen = {object.path};
  add_dependencies(process, object, seen, dependencies);
  for (size_t i = 0; i < dependencies.size(); ++i)
    variables.push_back(fmt::format("LDPROOF_PROBE_{}={}", i, dependencies[i]));
  if (auto path = process.environment.find("LD_LIBRARY_PATH"); path != process.environment.end())
    variables.push_back(path->first + "=" + path->second);
  return read_answers(system.files, call, run_helper(default_interpreter(system.files, *file), variables));
}

}  // namespace

void probe_versions(Report& report) {
  System system;
  std::map<std::string, std::optional<ProbeReport>> done;
  for (ProcessReport& process : report.processes) {
    for (ObjectReport& object : process.objects) {
      for (const VersionCall& call : kVersionCalls) {
        if (!object.component || object.component->name != call.component) continue;
        auto [known, is_new] = done.try_emplace(object.realpath + object.build_id + object.on_disk);
        if (is_new) known->second = probe_object(system, report, process, object, call);
        object.probe = known->second;
        if (object.probe && call.speaks_for_file && !object.probe->version.empty() &&
            object.probe->answered_by == object.realpath &&
            !object.component->version.starts_with(object.probe->version))
          object.component = {object.component->name, object.probe->version,
                              fmt::format("returned by {}", call.function)};
      }
    }
  }
}

}  // namespace ldproof
