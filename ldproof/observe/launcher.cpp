#include "observe/launcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "loader/process.h"
#include "observe/audit/protocol.h"

extern "C" const char ldproof_audit_module[], ldproof_audit_module_end[];

namespace ldproof {
namespace {

constexpr std::string_view kAuditModuleName = "ldproof-audit.so";

// The module and its log, in a private folder that allows execution, or failing that in memory.
class AuditFiles {
 public:
  AuditFiles(const System& system, const Environment& environment) {
    for (std::string_view parent : std::initializer_list<std::string_view>{
             variable(environment, "TMPDIR"), "/tmp", variable(environment, "XDG_RUNTIME_DIR"), "/dev/shm",
             "/var/tmp"}) {
      constexpr size_t kLongestParent = 900;
      if (parent.empty() || parent.size() > kLongestParent || parent.find_first_of(":$") != parent.npos ||
          system.files.is_mounted_noexec(parent))
        continue;
      std::string folder = join_path(system.files.realpath(parent), "ldproof-XXXXXX");
      if (!mkdtemp(folder.data())) continue;
      folder_ = folder;
      module_path = join_path(folder, kAuditModuleName);
      log_path = folder + "/log";
      module_.emplace(open(module_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0700));
      log_.emplace(open(log_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
      constexpr off_t kRoom = 256 << 10;
      if (*module_ && *log_ &&
          (fallocate(log_->get(), FALLOC_FL_KEEP_SIZE, 0, kRoom) == 0 || errno == EOPNOTSUPP))
        return;
      remove_folder();
    }
    module_.emplace(memfd_create(kAuditModuleName.data(), MFD_CLOEXEC));
    log_.emplace(memfd_create("ldproof-log", MFD_CLOEXEC));
    module_path = fmt::format("/proc/{}/fd/./{}", getpid(), module_->get());
    log_path = fmt::format("/proc/{}/fd/{}", getpid(), log_->get());
  }
  AuditFiles(const AuditFiles&) = delete;
  AuditFiles& operator=(const AuditFiles&) = delete;
  ~AuditFiles() { remove_folder(); }

  void write_module(audit::Settings settings) const {
    std::string image(ldproof_audit_module, reinterpret_cast<uintptr_t>(ldproof_audit_module_end) -
                                                reinterpret_cast<uintptr_t>(ldproof_audit_module));
    log_path.copy(settings.log_path, sizeof settings.log_path - 1);
    image.replace(image.find(LDPROOF_SETTINGS_MAGIC), sizeof settings,
                  reinterpret_cast<const char*>(&settings), sizeof settings);
    write_descriptor(module_->get(), image, module_path);
  }
  std::string read_log() const {
    constexpr off_t kLongestLog = 1 << 30;  // what follows is lost, as on a full disk
    off_t size = std::clamp<off_t>(lseek(log_->get(), 0, SEEK_END), 0, kLongestLog);
    return std::string(MappedFile::map(log_->get(), size, log_path)->content());
  }

  std::string module_path, log_path;

 private:
  void remove_folder() {
    if (folder_.empty()) return;
    unlink(module_path.c_str());
    unlink(log_path.c_str());
    rmdir(std::exchange(folder_, "").c_str());
  }

  std::string folder_;
  std::optional<Descriptor> module_, log_;
};

bool is_audit_module(std::string_view path) {
  return path.ends_with(kAuditModuleName) || glob_matches("/proc/*/fd/./*", path);
}

int64_t startup_tls(const Process& process) {
  int64_t total = 0;
  for (ObjectId id : process.load_order())
    if (const Segment* block = id && process[id].elf ? process[id].elf->segment(PT_TLS) : nullptr;
        block && block->alignment)
      total += static_cast<int64_t>((block->memory_size + block->alignment - 1) & -block->alignment);
  return total;
}

std::string appended(const Environment& environment, const char* name, const std::string& element) {
  std::string_view before = variable(environment, name);
  return fmt::format("{}={}{}{}", name, before, before.empty() ? "" : ":", element);
}

}  // namespace

std::string obstacle_to_observing(const System& system, const std::string& program) {
  const ElfFile* file = system.elf(program);
  if (!file) return "";
  if (file->interpreter().empty() && (file->is_program() || !file->dynamic().present))
    return "it is statically linked";
  if (file->architecture() != host_architecture())
    return "it is built for " + architecture_name(file->architecture());
  if (system.runs_secure(program))
    return "it gains privileges (setuid, setgid or capabilities), so its loader ignores LD_AUDIT";
  const LoaderProfile* profile = system.profile(std::string(file->interpreter()));
  return profile && profile->is_musl ? "musl's loader has no audit interface" : "";
}

Observation observe_command(const Strings& command, bool hook_calls, bool quiet) {
  // Its own System: the command may change the files before they are analysed.
  System system;
  Environment environment = own_environment();
  std::string program = system.follow_scripts(system.find_program(command[0], environment), environment);
  const ElfFile* file = system.elf(program);
  // A loader of another word size would complain about the module on the command's stderr.
  if (file && file->architecture() != host_architecture()) return {run_command(command, {}, quiet)};

  // See Note [Static TLS under audit]. An auditor adds 288 bytes to the reserve by itself.
  constexpr int64_t kDefaultOptional = 512, kAddedByAuditor = 288, kLibcBlock = 160;
  audit::Settings settings{LDPROOF_SETTINGS_MAGIC, 0, true, hook_calls};
  settings.tls_base =
      static_cast<int64_t>(
          numeric_tunable(environment, "glibc.rtld.optional_static_tls").value_or(kDefaultOptional)) -
      kAddedByAuditor;
  int64_t predicted = 0;
  if (file) {
    Process start(system, {program, environment}, Depth::kFiles);
    predicted = startup_tls(start);
    if (start.profile() && !start.profile()->is_musl)
      settings.can_tune_tls = start.profile()->has_tls_tunable;
  }
  AuditFiles files(system, environment);
  try {
    files.write_module(settings);
  } catch (const InputError& error) {
    return {run_command(command, {}, quiet), "",
            std::string("the audit module could not be written: ") + error.what()};
  }
  int64_t reserve = std::max<int64_t>(settings.tls_base + (predicted ? predicted : kLibcBlock), 0);
  Outcome outcome =
      run_command(command,
                  {appended(environment, "LD_AUDIT", files.module_path),
                   appended(environment, "GLIBC_TUNABLES", fmt::format(LDPROOF_TLS_SETTING "{:x}", reserve))},
                  quiet);
  return {outcome, files.read_log()};
}

bool has_audit_module(const Environment& environment) {
  auto modules = words(variable(environment, "LD_AUDIT"), ":");
  return std::any_of(modules.begin(), modules.end(), is_audit_module);
}

void remove_audit_settings(Environment& environment) {
  for (const char* name : {"LD_AUDIT", "GLIBC_TUNABLES"}) {
    Strings kept;
    for (auto element : words(variable(environment, name), ":"))
      if (!is_audit_module(element) && !element.starts_with(LDPROOF_TLS_SETTING)) kept.emplace_back(element);
    environment[name] = join(kept, ":");
    if (kept.empty()) environment.erase(name);
  }
}

}  // namespace ldproof
