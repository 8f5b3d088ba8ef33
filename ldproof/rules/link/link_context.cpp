#include "rules/link/link_context.h"

#include <fmt/core.h>

#include "base/error.h"
#include "findings/code.h"

namespace ldproof::linking {

const DebugInfo& LinkCase::debug_info(const ElfFile& file) {
  auto [slot, is_new] = debug_info_.try_emplace(&file);
  if (!is_new || !reads_dwarf) return slot->second;
  try {
    slot->second = read_debug_info(file);
    if (slot->second.is_split)
      cannot_check("odr-violation", "its debug information is split into a .dwo file", file.name());
  } catch (const Malformed& error) {
    cannot_check("odr-violation", error.cause(), file.name());
  }
  return slot->second;
}

void LinkCase::cannot_check(const std::string& what, const std::string& reason, const std::string& file) {
  add_unique(unchecked_[{what, reason}], file);
}

std::vector<Finding> LinkCase::take_findings() {
  for (const auto& [key, files] : unchecked_) {
    std::string others =
        files.size() > 1 ? fmt::format(" (and {})", counted(files.size() - 1, "more file")) : "";
    findings.push_back(
        {.code = "not-checked",
         .severity = Severity::kNote,
         .message = fmt::format("`{}`{} was not checked for {}: {}", files[0], others, key.first, key.second),
         .culprit = files[0],
         .evidence = {"not checked: " + some_of(files, 20)}});
  }
  sort_findings(findings);
  return std::move(findings);
}

Fix command_fix(std::string text, Strings words) {
  return {.text = std::move(text),
          .command = words.empty() ? "" : shell_line(words),
          .link_command = std::move(words)};
}

void note_unreadable_objects(LinkCase& subject) {
  for (const ObjectFile* object : subject.link.objects())
    if (!object->elf && !object->is_damaged)
      subject.cannot_check("link faults", object->obstacle, object->name);
}

}  // namespace ldproof::linking
