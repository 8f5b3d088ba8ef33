#include "rules/context.h"

#include "elf/demangle.h"

namespace ldproof {
namespace {

constexpr int kLoaderExitStatus = 127;

}  // namespace

Diagnosis& RuleContext::add(Code code, Severity severity, std::string message, std::string culprit) {
  return found.emplace_back(Diagnosis{code, severity, std::move(message), std::move(culprit)});
}

std::vector<ObjectId> RuleContext::judged_objects() const {
  std::vector<ObjectId> judged;
  for (ObjectId id = 0; id < std::ssize(process.objects()); ++id)
    if (process[id].elf && is_judged(id)) judged.push_back(id);
  return judged;
}

std::vector<ObjectId> RuleContext::present_objects() const {
  std::vector<ObjectId> present = process.load_order();
  std::erase_if(present,
                [&](ObjectId id) { return !process[id].elf || process[id].state != Object::kLoaded; });
  return present;
}

Severity RuleContext::severity_of(const Load& load, const Failure& failure) const {
  if (failure.is_doubtful) return Severity::kNote;
  if (failure.is_ignored) return Severity::kWarning;
  if (!evidence.observed && !evidence.command_status) return Severity::kError;
  bool at_start = &load == &process.loads().front();
  if (failure.is_lazy) {
    if (evidence.command_status == kLoaderExitStatus) return Severity::kError;
    // A plugin often carries calls that are meant for another host, and never makes them here.
    return at_start || process[failure.requester].is_preload ? Severity::kWarning : Severity::kNote;
  }
  if (role_of(load).kind == LoadRole::kFatal) return Severity::kError;
  bool is_probe = !at_start && load.root.object == kNoObject && failure.kind == Failure::kNotFound;
  return is_probe ? Severity::kNote : Severity::kWarning;
}

std::string RuleContext::owner_of(ObjectId id) const {
  const Package* package = package_of(id);
  return package ? package->record : process[id].realpath;
}

std::string RuleContext::family_or_owner_of(ObjectId id) const {
  const ComponentRule* rule = machine.components.rule(process[id].lookup_path);
  if (rule && !rule->family.empty()) return std::string(rule->family);
  return owner_of(id);
}

std::string RuleContext::describe(const std::string& path) const {
  Strings facts;
  const auto& component = machine.components.identify(path);
  if (component && !component->version.empty() && !component->from_package)
    facts.push_back(component->name + " " + component->version);
  if (const Package* owner = machine.packages.owner(path).package)
    facts.push_back(fmt::format("{} package {}", owner->manager, owner->label()));
  return machine.files.real_entry(path) + (facts.empty() ? "" : " (" + join(facts, ", ") + ")");
}

std::string RuleContext::describe_rule(const Candidate& candidate) const {
  switch (candidate.rule) {
    case Rule::kRpath:
    case Rule::kRunpath:
      return fmt::format("the {} of `{}`", rule_name(candidate.rule), name_of(std::max(candidate.owner, 0)));
    case Rule::kLibraryPath: return fmt::format("LD_LIBRARY_PATH, entry `{}`", candidate.entry);
    case Rule::kCache: return "the system's ld.so.cache";
    case Rule::kDefault: return "the system's default folders";
    default: return "its path";
  }
}

bool RuleContext::is_same_build(const std::string& a, const std::string& b) const {
  const ElfFile *first = machine.system.elf(a), *second = machine.system.elf(b);
  if (!first || !second) return false;
  if (first == second) return true;
  // Wheel builders rewrite names and paths inside a library, which changes its bytes but not its build ID.
  if (std::string id = first->build_id(); !id.empty() && !second->build_id().empty())
    return id == second->build_id();
  return first->bytes().size() == second->bytes().size() && machine.system.hash(a) == machine.system.hash(b);
}

bool RuleContext::is_python(ObjectId id) const {
  const ComponentRule* rule = process[id].elf ? machine.components.rule(process[id].lookup_path) : nullptr;
  return rule && rule->name == "python";
}

bool RuleContext::is_runtime(ObjectId id) const {
  const Object& object = process[id];
  return object.elf && (machine.components.has_trait(object.lookup_path, kCompilerRuntime) ||
                        !object.elf->symbols().newest_version("GLIBC_").empty());
}

Subject subject_of(const Process& process, const Failure& failure) {
  const std::string& requester = process[failure.requester].realpath;
  switch (failure.kind) {
    case Failure::kNotFound: return {Subject::kLibrary, failure.name, requester};
    case Failure::kVersion: return {Subject::kVersion, failure.version, requester};
    case Failure::kUndefined: return {Subject::kSymbol, failure.name, requester};
    default: return {Subject::kFile, failure.path, requester};
  }
}

std::string brief_symbol(std::string_view mangled) {
  constexpr size_t kLongest = 160;
  std::string whole = demangle(mangled);
  return whole.size() <= kLongest || !contains(whole, "(") ? whole : qualified_name(mangled) + "(...)";
}

std::string symbol_list(const Strings& mangled, size_t limit) {
  Strings names;
  for (const std::string& name : mangled)
    names.push_back(names.size() <= limit ? "`" + brief_symbol(name) + "`" : "");
  return some_of(names, limit);
}

}  // namespace ldproof
