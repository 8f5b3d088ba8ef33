// NCCL drops a plugin that has no interface version that it knows, and says so only under NCCL_DEBUG=INFO.
#include <set>

#include "elf/markers.h"
#include "rules/context.h"

namespace ldproof {
namespace {

struct PluginKind {
  std::string_view what, variable, stem, symbol, consequence;
};

// NCCL: src/plugin/plugin_open.cc.
constexpr PluginKind kPluginKinds[] = {
    {"network", "NCCL_NET_PLUGIN", "libnccl-net", "ncclNetPlugin_v",
     "the job falls back to NCCL's own InfiniBand code or to sockets"},
    {"tuner", "NCCL_TUNER_PLUGIN", "libnccl-tuner", "ncclTunerPlugin_v",
     "the job runs with NCCL's own tuning"},
    {"profiler", "NCCL_PROFILER_PLUGIN", "libnccl-profiler", "ncclProfiler_v", "the job runs without it"},
};

using Interfaces = std::set<uint64_t>;

std::string interfaces_text(const Interfaces& versions) {
  if (versions.size() == 1) return fmt::format("v{}", *versions.begin());
  return fmt::format("v{} to v{}", *versions.begin(), *versions.rbegin());
}

// NCCL looks each up by name, so the names are among its texts.
Interfaces accepted_by(const ElfFile& nccl, const PluginKind& kind) {
  Interfaces versions;
  find_marker(nccl, ".rodata", kind.symbol, [&](std::string_view rest) {
    if (std::optional<uint64_t> version = parse_number(rest.substr(0, rest.find('\0'))))
      versions.insert(*version);
    return false;
  });
  return versions;
}

Interfaces offered_by(const ElfFile& plugin, const PluginKind& kind) {
  constexpr uint64_t kHighest = 64;
  Interfaces versions;
  for (uint64_t version = 1; version <= kHighest; ++version)
    if (plugin.symbols().find(fmt::format("{}{}", kind.symbol, version))) versions.insert(version);
  return versions;
}

// NCCL opens them when the first communicator is made, which a process need not have reached.
Strings plugins_for(const RuleContext& c, ObjectId nccl, const PluginKind& kind) {
  std::string setting(variable(c.process.launch().environment, kind.variable));
  if (lower_case(setting) == "none") return {};
  Strings found;
  for (const Load& load : c.process.loads())
    if (load.number && load.caller == nccl && load.succeeded)
      add_unique(found, c.process[load.root.object].lookup_path);
  auto add = [&](const std::string& name) {
    if (contains(name, "/")) return add_unique(found, c.absolute(name));
    for (const Candidate& candidate : c.process.all_candidates(nccl, name))
      if (candidate.verdict == Verdict::kChosen) return add_unique(found, c.absolute(candidate.path)) || true;
    return false;
  };
  if (setting.empty()) add(fmt::format("{}.so", kind.stem));
  for (std::string_view name : words(setting, ","))
    if (!add(std::string(name))) add(fmt::format("{}-{}.so", kind.stem, name));
  return found;
}

}  // namespace

void check_nccl_plugins(RuleContext& c, ObjectId id) {
  const Object& nccl = c.process[id];
  const ComponentRule* rule = c.machine.components.rule(nccl.lookup_path);
  if (!rule || rule->name != "nccl" || nccl.state != Object::kLoaded) return;
  for (const PluginKind& kind : kPluginKinds) {
    for (const std::string& path : plugins_for(c, id, kind)) {
      const ElfFile* plugin = c.machine.system.elf(path);
      Interfaces offered = plugin ? offered_by(*plugin, kind) : Interfaces();
      if (offered.empty()) continue;
      Interfaces accepted = accepted_by(*nccl.elf, kind);
      if (accepted.empty() ||
          std::ranges::any_of(offered, [&](uint64_t version) { return accepted.contains(version); }))
        continue;
      const std::string& version = c.machine.components.identify(nccl.lookup_path)->version;
      Diagnosis& diagnosis =
          c.add(Code::kPluginRejected, Severity::kWarning,
                fmt::format("NCCL{} takes {} plugins of {}, and `{}` has {}, so {}",
                            version.empty() ? "" : " " + version, kind.what, interfaces_text(accepted),
                            base_name(path), interfaces_text(offered), kind.consequence),
                c.machine.files.real_entry(path));
      diagnosis.facts = {{"plugin", c.describe(path)}, {"NCCL", c.describe(id)}};
      bool is_older = *offered.rbegin() < *accepted.begin();
      diagnosis.advise(fmt::format("install {} release of the plugin, or {} NCCL",
                                   is_older ? "a newer" : "an older", is_older ? "an older" : "a newer"));
    }
  }
}

}  // namespace ldproof
