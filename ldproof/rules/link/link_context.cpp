#include "rules/link/link_context.h"

#include <fmt/core.h>

#include "base/error.h"

namespace ldproof::linking {

LinkContext::LinkContext(const LinkEvidence& given) : evidence(given) {
  if (given.with_output) output = given.with_output->elf(link.line().output);
}

const DebugInfo& LinkContext::debug_info(const ElfFile& file) {
  auto [slot, is_new] = debug_info_.try_emplace(&file);
  if (!is_new || !evidence.reads_dwarf) return slot->second;
  try {
    slot->second = read_debug_info(file);
    if (slot->second.is_split)
      cannot_check(name_of(Code::kOdrViolation), "its debug information is split into a .dwo file",
                   file.name());
  } catch (const Malformed& error) {
    cannot_check(name_of(Code::kOdrViolation), error.cause(), file.name());
  }
  return slot->second;
}

void LinkContext::cannot_check(std::string_view what, const std::string& reason, const std::string& file) {
  add_unique(unchecked_[{std::string(what), reason}], file);
}

Diagnoses LinkContext::take_diagnoses() {
  if (complaints && found.empty()) {
    std::string reason = "no rule explains \"" + complaints->first_error + '"';
    if (complaints->first_error.empty()) reason = "it fails here, but works in a temporary folder";
    found.push_back({.severity = Severity::kNote, .message = "the link was not checked: " + reason});
  }
  for (const ObjectFile* object : link.objects())
    if (!object->elf && !object->is_damaged) cannot_check("link faults", object->obstacle, object->name);
  for (const auto& [key, files] : unchecked_) {
    std::string others =
        files.size() > 1 ? fmt::format(" (and {})", counted(files.size() - 1, "more file")) : "";
    found.push_back(
        {.code = Code::kNotChecked,
         .severity = Severity::kNote,
         .message = fmt::format("`{}`{} was not checked for {}: {}", files[0], others, key.first, key.second),
         .culprit = files[0],
         .subjects = {{Subject::kTopic, key.first, key.second}},
         .facts = {{"", "not checked: " + some_of(files, 20)}}});
  }
  return std::move(found);
}

Remedy relink(std::string edit, Strings command) {
  if (command.empty()) return advice(std::move(edit));
  return {Relink{std::move(edit), std::move(command)}};
}

}  // namespace ldproof::linking
