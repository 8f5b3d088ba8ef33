// One link under examination, and what its rules have found out about it.
#pragma once

#include "findings/diagnosis.h"
#include "findings/link_evidence.h"
#include "linker/debug_info.h"

namespace ldproof::linking {

class LinkContext {
 public:
  explicit LinkContext(const LinkEvidence& given);

  // Empty if there is none, if it is not wanted, or if it is damaged.
  const DebugInfo& debug_info(const ElfFile& file);
  void cannot_check(std::string_view what, const std::string& reason, const std::string& file);
  // With one note for each thing that could not be checked.
  Diagnoses take_diagnoses();

  const LinkEvidence& evidence;
  const Link& link = evidence.link;
  const LinkCommand* command = evidence.command;
  const ElfFile* output = nullptr;       // once it has been linked
  std::optional<Complaints> complaints;  // once it has failed, with sound inputs
  Diagnoses found;

 private:
  std::map<const ElfFile*, DebugInfo> debug_info_;
  std::map<std::pair<std::string, std::string>, Strings> unchecked_;
};

// Mere advice where `command` is empty.
Remedy relink(std::string edit, Strings command);

}  // namespace ldproof::linking
