#include "observe/instruments.h"

#include <fmt/core.h>

#include "loader/process.h"

namespace ldproof {
namespace {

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

// See Note [Static TLS under audit]. Each auditor adds to the reserve by itself.
int64_t tls_base_for(Environment environment) {
  constexpr int64_t kDefaultOptional = 512, kAddedByAuditor = 288;
  auto modules = words(variable(environment, "LD_AUDIT"), ":");
  int64_t auditors = 1 + std::ranges::count_if(modules, is_audit_module);
  remove_audit_settings(environment);
  uint64_t own = numeric_tunable(environment, "glibc.rtld.optional_static_tls").value_or(kDefaultOptional);
  return static_cast<int64_t>(own) - auditors * kAddedByAuditor;
}

// Only saves the command a restart, so a failure to predict is none.
int64_t predict_tls(const System& system, const std::string& program, const Environment& environment) {
  constexpr int64_t kLibcBlock = 160;
  try {
    return std::max(startup_tls(Process(system, {program, environment}, Depth::kFiles)), kLibcBlock);
  } catch (const std::exception&) {
    return kLibcBlock;
  }
}

}  // namespace

void Instruments::set_up(const Strings& command, bool hook_calls) {
  constexpr int64_t kLargestReserve = (int64_t{1} << 4 * audit::kTlsDigits) - 1;
  System system;
  Environment environment = own_environment();
  std::string program = system.follow_scripts(system.find_program(command[0], environment), environment);
  // A loader of another word size would complain about the module on the command's stderr.
  if (const ElfFile* file = system.elf(program); file && file->architecture() != host_architecture()) return;
  int64_t tls_base = tls_base_for(environment);
  int64_t reserve =
      std::clamp<int64_t>(tls_base + predict_tls(system, program, environment), 0, kLargestReserve);
  const ChannelReader& channel = channel_.emplace();
  const ModuleFile& module = module_.emplace(
      environment,
      audit::Settings{LDPROOF_SETTINGS_MAGIC, tls_base, channel.nonce(), channel.id(), hook_calls});
  variables_ = {appended(environment, "LD_AUDIT", module.path()),
                appended(environment, "GLIBC_TUNABLES",
                         fmt::format(LDPROOF_TLS_SETTING "{:0{}x}", reserve, audit::kTlsDigits))};
}

Instruments::Instruments(const Strings& command, bool hook_calls) {
  try {
    set_up(command, hook_calls);
  } catch (const std::exception& error) {
    remove_module_unless_needed();
    module_.reset();
    channel_.reset();
    obstacle_ = std::string("ldproof could not set up its log: ") + error.what();
  }
}

void Instruments::remove_module_unless_needed() const {
  if (module_ && !is_module_needed()) module_->remove();
}

void Instruments::close_channel() const {
  if (channel_) channel_->close();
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
