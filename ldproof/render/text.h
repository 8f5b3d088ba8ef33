// A report for a terminal.
#pragma once

#include "render/verdict.h"

namespace ldproof {

// The view follows the command that made the report. With `all`, every object and every note in full.
std::string render_text(const Report& report, const Terminal& terminal, bool all);

// The errors and warnings alone.
std::string render_quietly(const Report& report, const Terminal& terminal);
// `doctor`'s one screen.
std::string render_brief(const Report& report, Terminal terminal);
// "python 3.11.2, torch 2.14.1; no NVIDIA driver".
void write_stack_line(Page& page, const Report& report);
void write_headline(Page& page, const Finding& finding, Style message_style);
// The ranks or environments that a finding strikes, as lines of evidence.
Strings scope_lines(const Finding& finding);
void write_findings(Page& page, const Report& report, bool all);
// The table of components, grouped by real folder.
void write_stack(Page& page, const ProcessReport& process, bool all);
void write_tree(Page& page, const ProcessReport& process, bool all);
// Why this copy of a library or, if none has the name, who defines and uses the symbols that are left in the
// bindings. Returns false if there is nothing to say.
bool write_why(Page& page, const ProcessReport& process, const std::string& name);
// Drops the bindings of every other symbol. The name may be mangled, qualified, or a whole signature.
void keep_bindings_of(ProcessReport& process, const std::string& name);
// One labelled line; nothing for an empty value.
void write_fact(Page& page, std::string_view label, const std::string& value);
void write_identity(Page& page, const ObjectReport& object);
void write_search(Page& page, const std::vector<CandidateReport>& search, size_t indent);

// "nvidia-nccl-cu12 2.22.3 (pip)".
std::string package_text(const std::optional<PackageReport>& package);

}  // namespace ldproof
