// One type or inline function with two definitions.
#include <fmt/core.h>
#include <sys/stat.h>

#include "elf/demangle.h"
#include "linker/source_text.h"
#include "rules/link/link_context.h"

namespace ldproof::linking {
namespace {

struct Unit {
  std::string name, culprit;
  const Input* input = nullptr;
  const ObjectFile* object = nullptr;  // null for a shared library
  const DebugInfo* info = nullptr;
};

struct Conflict {
  std::string name;
  const Unit* first = nullptr;
  const Unit* second = nullptr;
  Strings evidence;
  Strings embedded;
  bool is_type = false;
  bool has_one_source = false;
};

// The first thing in which two definitions differ, as each has it.
std::optional<std::pair<std::string, std::string>> difference(const TypeDefinition& a,
                                                              const TypeDefinition& b) {
  auto [in_a, in_b] = std::mismatch(a.parts.begin(), a.parts.end(), b.parts.begin(), b.parts.end());
  if (in_a != a.parts.end() || in_b != b.parts.end())
    return std::pair(in_a == a.parts.end() ? "nothing more" : *in_a,
                     in_b == b.parts.end() ? "nothing more" : *in_b);
  for (const auto& [slot, name] : a.virtuals)
    if (auto other = b.virtuals.find(slot); other != b.virtuals.end() && other->second != name)
      return std::pair(fmt::format("`{}` in vtable slot {}", name, slot),
                       fmt::format("`{}` in vtable slot {}", other->second, slot));
  if (a.size != b.size) return std::pair<std::string, std::string>("the same members", "the same members");
  return std::nullopt;
}

// A library's private types may share names with the program's. Only those that cross the boundary count.
std::set<std::string> types_in_interface(const Link& link, const Unit& library) {
  Strings pending;
  for (const auto& [symbol, entity] : library.info->entities)
    if (const LinkSymbol* entry = link.symbol(symbol);
        entry && (entry->referrer || (entry->definition.object && !entry->definition.symbol->is_local())) &&
        library.input->shared->symbols().find(symbol))
      pending.insert(pending.end(), entity.types.begin(), entity.types.end());
  std::set<std::string> reached;
  while (!pending.empty()) {
    auto type = library.info->types.find(pending.back());
    pending.pop_back();
    if (type == library.info->types.end() || !reached.insert(type->first).second) continue;
    for (const Strings* names : {&type->second.embedded, &type->second.pointed_to})
      pending.insert(pending.end(), names->begin(), names->end());
  }
  return reached;
}

class OdrSearch {
 public:
  explicit OdrSearch(const Link& link) : link_(link) {}

  // Objects must come before libraries, which are only compared with them.
  void add(const Unit& unit) {
    std::set<std::string> shared = unit.object ? std::set<std::string>() : types_in_interface(link_, unit);
    for (const auto& [name, type] : unit.info->types) {
      if (unit.object) types_.try_emplace(name, &unit);
      if (auto first = types_.find(name);
          first != types_.end() && first->second != &unit && (unit.object || shared.contains(name)))
        compare_types(name, *first->second, unit);
    }
    for (const auto& [symbol, entity] : unit.info->entities) {
      if (!is_mangled(symbol) || !entity.place.line) continue;
      if (unit.object) functions_.try_emplace(symbol, &unit);
      if (auto first = functions_.find(symbol); first != functions_.end() && first->second != &unit)
        compare_functions(symbol, *first->second, unit);
    }
  }

  std::map<std::string, Conflict> conflicts;

 private:
  void compare_types(const std::string& name, const Unit& first, const Unit& second) {
    const TypeDefinition &a = first.info->types.at(name), &b = second.info->types.at(name);
    auto parts = difference(a, b);
    if (!parts) return;
    auto line = [&](const Unit& unit, const TypeDefinition& type, const std::string& part) {
      return fmt::format("in {}, `{}` has {}, with {} ({})", unit.name, name, counted(type.size, "byte"),
                         part, type.place.text());
    };
    conflicts.try_emplace(name, Conflict{name,
                                         &first,
                                         &second,
                                         {line(first, a, parts->first), line(second, b, parts->second)},
                                         a.embedded,
                                         true,
                                         a.place.file == b.place.file});
  }

  // A source that was edited after the unit was built no longer says what the unit holds.
  std::optional<Strings> body_in(const Unit& unit, const EntityDefinition& function) const {
    const FileSystem& files = link_.system().files;
    struct stat source = {}, built = {};
    if (stat(files.host_path(function.place.file).c_str(), &source) != 0 ||
        stat(files.host_path(unit.input->path).c_str(), &built) != 0 ||
        std::pair(source.st_mtim.tv_sec, source.st_mtim.tv_nsec) >
            std::pair(built.st_mtim.tv_sec, built.st_mtim.tv_nsec))
      return std::nullopt;
    const Binary& text = link_.system().binary(function.place.file);
    return text.mapping ? function_body(text.mapping->content(), function) : std::nullopt;
  }

  // Not so for a weak default that a strong function replaces, or a library's private copy.
  bool must_agree(const std::string& symbol, const Unit& first, const Unit& second) const {
    if (!second.object) {
      const LinkSymbol* entry = link_.symbol(symbol);
      std::optional<Symbol> exported = second.input->shared->symbols().find(symbol);
      if (!exported || exported->binding == STB_GLOBAL ||
          (entry && entry->definition.object && entry->definition.symbol->is_local()))
        return false;
    }
    for (const ObjectFile* object : {first.object, second.object})
      for (size_t i = 0; object && i < object->globals.size(); ++i)
        if (const Symbol& own = object->globals[i];
            own.name == symbol && own.defined() && own.binding == STB_WEAK && !object->is_mergeable(own))
          return false;
    return true;
  }

  void compare_functions(const std::string& symbol, const Unit& first, const Unit& second) {
    const EntityDefinition &a = first.info->entities.at(symbol), &b = second.info->entities.at(symbol);
    const FileSystem& files = link_.system().files;
    if (a.place == b.place ||
        (a.place.line == b.place.line && files.realpath(a.place.file) == files.realpath(b.place.file)))
      return;
    std::optional<Strings> body_a = body_in(first, a), body_b = body_in(second, b);
    if (!body_a || !body_b || body_a == body_b || !must_agree(symbol, first, second)) return;
    std::string name = demangle(symbol);
    auto line = [&](const Unit& unit, const EntityDefinition& function) {
      return fmt::format("in {}, `{}` has the body at {}", unit.name, name, function.place.text());
    };
    conflicts.try_emplace(name, Conflict{name,
                                         &first,
                                         &second,
                                         {line(first, a), line(second, b)},
                                         a.types,
                                         false,
                                         a.place.file == b.place.file});
  }

  const Link& link_;
  std::unordered_map<std::string_view, const Unit*> types_, functions_;
};

std::string cure_for(const Conflict& conflict) {
  if (!conflict.second->object)
    return fmt::format("build `{}` and `{}` again from the same headers, with the same macros",
                       conflict.second->name, conflict.first->name);
  if (conflict.has_one_source)
    return "one header gave both: compile both objects again, with the same macros and packing";
  return "keep one definition, in a header; if they are two things, rename one or put each in an anonymous "
         "namespace";
}

}  // namespace

void find_odr_violations(LinkContext& c) {
  constexpr size_t kMostEvidence = 10;
  std::vector<Unit> units;
  for (const ObjectFile* object : c.link.objects())
    if (object->elf && !object->input->is_runtime && has_debug_info(*object->elf))
      units.push_back(
          {object->name, object->input->archive ? object->input->path : object->name, object->input, object});
  for (const Input& input : c.link.inputs())
    if (!units.empty() && input.shared && input.is_used && !input.is_runtime && has_debug_info(*input.shared))
      units.push_back({input.path, input.path, &input});
  if (units.size() < 2 || !c.evidence.reads_dwarf) return;

  OdrSearch search(c.link);
  for (Unit& unit : units) {
    unit.info = &c.debug_info(unit.object ? *unit.object->elf : *unit.input->shared);
    search.add(unit);
  }
  // A type that holds a conflicting one differs for that reason alone, and goes into its finding.
  auto root_of = [&](const Conflict* conflict) {
    for (size_t steps = 0; steps < search.conflicts.size(); ++steps) {
      auto inner = std::ranges::find_if(
          conflict->embedded, [&](const std::string& name) { return search.conflicts.contains(name); });
      if (inner == conflict->embedded.end()) break;
      conflict = &search.conflicts.at(*inner);
    }
    return conflict;
  };
  std::map<std::pair<const Unit*, const Unit*>, Diagnosis> by_pair;
  for (const auto& [name, conflict] : search.conflicts) {
    const Conflict& root = *root_of(&conflict);
    auto [entry, is_new] = by_pair.try_emplace({root.first, root.second});
    Diagnosis& diagnosis = entry->second;
    if (is_new) {
      diagnosis = {
          .code = Code::kOdrViolation,
          .severity = Severity::kWarning,
          .message = fmt::format("`{}` has one {} in `{}` and another in `{}`", root.name,
                                 root.is_type ? "layout" : "body", root.first->name, root.second->name),
          .culprit = root.second->culprit,
          .subjects = {{Subject::kSymbol, root.name}},
          .remedies = {advice(cure_for(root))}};
      for (const std::string& line : root.evidence) diagnosis.add_line(line);
    }
    if (diagnosis.facts.size() < kMostEvidence)
      for (const std::string& line : conflict.evidence) diagnosis.add_line(line);
  }
  for (auto& [pair, diagnosis] : by_pair) c.found.push_back(std::move(diagnosis));
}

}  // namespace ldproof::linking
