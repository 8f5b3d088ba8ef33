// Two strong definitions of one name.
#include <fmt/core.h>

#include "elf/demangle.h"
#include "rules/link/link_context.h"

namespace ldproof::linking {
namespace {

struct Duplicate {
  Definition first, second;
};

SourcePlace place_of(LinkCase& subject, const Definition& definition) {
  const auto& entities = subject.debug_info(*definition.object->elf).entities;
  std::string symbol(definition.symbol->name);
  // DWARF knows one of a constructor's variants, which demangle alike.
  auto found = entities.find(symbol);
  if (found == entities.end())
    found =
        std::find_if(entities.begin(), entities.end(), [&, readable = demangle(symbol)](const auto& entry) {
          return entry.first.size() == symbol.size() && demangle(entry.first) == readable;
        });
  return found == entities.end() ? SourcePlace() : found->second.place;
}

std::vector<Fix> cures(LinkCase& subject, const Duplicate& duplicate) {
  const auto& [first, second] = duplicate;
  const FileSystem& files = subject.link.system().files;
  if (first.object->elf->bytes().view() == second.object->elf->bytes().view() &&
      !second.object->input->archive)
    return {command_fix(fmt::format("link `{}` only once", second.object->name),
                        subject.command
                            ? subject.command->replacing(subject.link.word_for(*second.object->input), {})
                            : Strings())};
  if (first.symbol->name == "main")
    return {{.text = "link only one of the two objects: a program has one `main`"}};
  bool is_function = first.symbol->type == STT_FUNC;
  Fix in_header{
      .text = is_function
                  ? "mark it `inline` (in C, `static inline`), or move its body to one source file"
                  : "declare it `extern` and define it in one source file, or in C++17 mark it `inline`"};
  Fix separate{.text = "if they are two things, put each in an anonymous namespace or make it `static`"};
  SourcePlace a = place_of(subject, first), b = place_of(subject, second);
  if (a.line && a.line == b.line && files.realpath(a.file) == files.realpath(b.file))
    return {{.text = fmt::format("both objects include {}: {}", a.text(), in_header.text)}};
  in_header.text = "if both come from one header, " + in_header.text;
  return a.line && b.line ? std::vector{separate, in_header} : std::vector{in_header, separate};
}

}  // namespace

void find_multiple_definitions(LinkCase& subject, const Complaints* complaints) {
  constexpr size_t kMostListed = 6;
  // One header breaks the same symbols in many objects, and one pair of objects clashes on many symbols.
  std::vector<std::vector<Duplicate>> groups;
  std::map<std::string_view, size_t> group_of_symbol;
  std::map<std::pair<const ObjectFile*, const ObjectFile*>, size_t> group_of_pair;
  for (const Definition& second : subject.link.repeated_definitions()) {
    const LinkSymbol* entry = subject.link.symbol(second.symbol->name);
    if (!entry || !second.object->is_strong(*second.symbol) || second.symbol->section == SHN_ABS ||
        (complaints && !complaints->duplicated.contains(second.symbol->name)))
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
    Finding finding{
        .code = "multiple-definition",
        .message = fmt::format("`{}` is defined in both `{}` and `{}`", demangle(first.symbol->name),
                               first.object->name, second.object->name),
        .culprit = second.object->input->archive ? second.object->input->path : second.object->name,
        .fixes = cures(subject, group[0])};
    for (size_t i = 0; i < std::min(group.size(), kMostListed); ++i) {
      for (const Definition& definition : {group[i].first, group[i].second}) {
        SourcePlace place = place_of(subject, definition);
        add_unique(finding.evidence,
                   fmt::format("{} defines `{}`{}", definition.object->name,
                               demangle(definition.symbol->name), place.line ? " at " + place.text() : ""));
      }
    }
    if (group.size() > kMostListed)
      finding.evidence.push_back("and " + counted(group.size() - kMostListed, "more duplicate"));
    subject.findings.push_back(std::move(finding));
  }
}

}  // namespace ldproof::linking
