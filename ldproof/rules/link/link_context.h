// From the model of a link to findings. A fix that edits the command is only proposed here; it is verified
// by inspect/link.cpp.
#pragma once

#include "linker/complaints.h"
#include "linker/debug_info.h"
#include "linker/link.h"
#include "report/report.h"

namespace ldproof::linking {

// One link, and what the rules have found out about it.
class LinkCase {
 public:
  // `link_command` is null for objects that are checked without one.
  LinkCase(const Link& model, const LinkCommand* link_command) : link(model), command(link_command) {}

  // Empty if there is none, if it is not wanted, or if it is damaged.
  const DebugInfo& debug_info(const ElfFile& file);
  void cannot_check(const std::string& what, const std::string& reason, const std::string& file);
  // Sorted, with one note for each thing that could not be checked.
  std::vector<Finding> take_findings();

  const Link& link;
  const LinkCommand* command;
  const ElfFile* output = nullptr;  // once it has been linked
  bool reads_dwarf = true;
  std::vector<Finding> findings;

 private:
  std::map<const ElfFile*, DebugInfo> debug_info_;
  std::map<std::pair<std::string, std::string>, Strings> unchecked_;
};

// With no command when `words` is empty.
Fix command_fix(std::string text, Strings words);

// Why a link failed.
void find_bad_inputs(LinkCase& subject);
void find_undefined_references(LinkCase& subject, const Strings& undefined);
// Without `complaints`, every pair of strong definitions counts.
void find_multiple_definitions(LinkCase& subject, const Complaints* complaints);

// What a link lets through.
void find_odr_violations(LinkCase& subject);
void find_isa_leaks(LinkCase& subject);
void find_dropped_registrations(LinkCase& subject);
// `system` must show the output at the path that the line gives it.
void find_load_trouble(LinkCase& subject, const System& system);
void note_unreadable_objects(LinkCase& subject);

}  // namespace ldproof::linking
