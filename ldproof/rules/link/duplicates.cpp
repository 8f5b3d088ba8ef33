// Two strong definitions of one name.
#include <fmt/core.h>

#include "elf/demangle.h"
#include "rules/link/link_context.h"

namespace ldproof::linking {
namespace {

struct Duplicate {
  Definition first, second;
};

SourcePlace place_of(LinkContext& c, const Definition& definition) {
  const auto& entities = c.debug_info(*definition.object->elf).entities;
  std::string symbol(definition.symbol->name);
  // DWARF knows one of a constructor's variants, which demangle alike.
  auto found = entities.find(symbol);
  if (found == entities.end())
    found = std::ranges::find_if(entities, [&, readable = demangle(symbol)](const auto& entry) {
      return entry.first.size() == symbol.size() && demangle(entry.first) == readable;
    });
  return found == entities.end() ? SourcePlace() : found->second.place;
}

Remedies cures(LinkContext& c, const Duplicate& duplicate) {
  const auto& [first, second] = duplicate;
  const FileSystem& files = c.link.system().files;
  if (first.object->elf->bytes().view() == second.object->elf->bytes().view() &&
      !second.object->input->archive)
    return {relink(fmt::format("link `{}` only once", second.object->name),
                   c.command ? c.command->replacing(c.link.word_for(*second.object->input), {}) : Strings())};
  if (first.symbol->name == "main")
    return {advice("link only one of the two objects: a program has one `main`")};
  bool is_function = first.symbol->type == STT_FUNC;
  std::string in_header =
      "declare it `extern` and define it in one source file, or in C++17 mark it `inline`";
  if (is_function)
    in_header = "mark it `inline` (in C, `static inline`), or move its body to one source file";
  Remedy separate = advice("if they are two things, put each in an anonymous namespace or make it `static`");
  SourcePlace a = place_of(c, first), b = place_of(c, second);
  if (a.line && a.line == b.line && files.realpath(a.file) == files.realpath(b.file))
    return {advice(fmt::format("both objects include {}: {}", a.text(), in_header))};
  Remedy shared = advice("if both come from one header, " + in_header);
  if (a.line && b.line) return {separate, shared};
  return {shared, separate};
}

}  // namespace

// Without a linker to complain, every pair of strong definitions counts.
void find_multiple_definitions(LinkContext& c) {
  constexpr size_t kMostListed = 6;
  // One header breaks the same symbols in many objects, and one pair of objects clashes on many symbols.
  std::vector<std::vector<Duplicate>> groups;
  std::map<std::string_view, size_t> group_of_symbol;
  std::map<std::pair<const ObjectFile*, const ObjectFile*>, size_t> group_of_pair;
  for (const Definition& second : c.link.repeated_definitions()) {
    const LinkSymbol* entry = c.link.symbol(second.symbol->name);
    if (!entry || !second.object->is_strong(*second.symbol) || second.symbol->section == SHN_ABS ||
        (c.complaints && !c.complaints->duplicated.contains(second.symbol->name)))
      continue;
    auto known = group_of_symbol.find(second.symbol->name);
    size_t group = group_of_pair
                       .try_emplace({entry->definition.object, second.object},
                                    known == group_of_symbol.end() ? groups.size() : known->second)
                       .first->second;
    if (group == groups.size()) groups.emplace_back();
    group_of_symbol.try_emplace(second.symbol->name, group);
    groups[group].push_back({entry->definition, second});
  }
  for (const std::vector<Duplicate>& group : groups) {
    const auto& [first, second] = group[0];
    Diagnosis diagnosis{
        .code = Code::kMultipleDefinition,
        .message = fmt::format("`{}` is defined in both `{}` and `{}`", demangle(first.symbol->name),
                               first.object->name, second.object->name),
        .culprit = second.object->input->archive ? second.object->input->path : second.object->name,
        .subjects = {{Subject::kSymbol, std::string(first.symbol->name)}},
        .remedies = cures(c, group[0])};
    for (size_t i = 0; i < std::min(group.size(), kMostListed); ++i) {
      for (const Definition& definition : {group[i].first, group[i].second}) {
        SourcePlace place = place_of(c, definition);
        diagnosis.add_line(fmt::format("{} defines `{}`{}", definition.object->name,
                                       demangle(definition.symbol->name),
                                       place.line ? " at " + place.text() : ""));
      }
    }
    if (group.size() > kMostListed)
      diagnosis.add_fact("", "and " + counted(group.size() - kMostListed, "more duplicate"));
    if (c.evidence.takes_whole_archives) {
      diagnosis.severity = Severity::kWarning;
      diagnosis.add_line("a link takes the first, and fails if it needs both members");
    }
    c.found.push_back(std::move(diagnosis));
  }
}

}  // namespace ldproof::linking
