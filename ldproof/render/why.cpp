#include <fmt/core.h>

#include <map>

#include "base/path.h"
#include "elf/demangle.h"
#include "render/text.h"

namespace ldproof {
namespace {

// "nccl", "libnccl", "libnccl.so" and "libnccl.so.2" all name libnccl.so.2.
bool names_library(const std::string& name, std::string_view file) {
  if (file.empty()) return false;
  std::string base = base_name(file);
  std::string_view stem = LibraryName(base).stem;
  return name == file || name == base || base.starts_with(name + ".") || stem == "lib" + name ||
         (contains(name, "*") && glob_matches(name, base));
}

bool names_object(const std::string& name, const ObjectReport& object) {
  return names_library(name, object.path) || names_library(name, object.realpath) ||
         names_library(name, object.soname) || names_library(name, object.requested_as) ||
         (object.component && object.component->name == name);
}

std::string request_chain(const ProcessReport& process, const ObjectReport& object) {
  Strings chain;
  for (const ObjectReport* link = &object; link && chain.size() <= process.objects.size();
       link = process.object(link->requested_by)) {
    bool by_dlopen =
        std::any_of(process.dlopens.begin(), process.dlopens.end(), [&](const DlopenReport& call) {
          return call.loaded == link->path && call.caller == link->requested_by;
        });
    chain.insert(chain.begin(), (by_dlopen ? "dlopen " : "") + base_name(link->path));
  }
  return join(chain, " -> ");
}

void write_unconsidered(Page& page, const ObjectReport& object) {
  if (object.unconsidered.empty()) return;
  page.line(
      {{"never considered", Style::kYellow},
       {fmt::format(", since every request for `{}` gets the copy that is already loaded:", object.soname)}},
      2);
  std::vector<Page::Row> rows;
  for (const CandidateReport& other : object.unconsidered)
    rows.push_back({{other.version.empty() ? "-" : other.version}, {other.rule}, {other.path}});
  page.table(rows, 4);
  if (object.found_by == "preload" || object.unconsidered[0].rule != "LD_LIBRARY_PATH") return;
  page.line(
      {{"help: ", Style::kBlue},
       {"to try that copy, preload it; `ldproof versions` then shows whether it fits and is in effect"}},
      2, 6);
  page.verbatim(
      {{"export LD_PRELOAD=" + shell_quote(object.unconsidered[0].path) + "${LD_PRELOAD:+:$LD_PRELOAD}",
        Style::kBold}},
      8);
}

void write_library(Page& page, const ProcessReport& process, const ObjectReport& object,
                   bool is_rolled_back) {
  page.gap();
  std::string name = object.requested_as.empty() || contains(object.requested_as, "/")
                         ? base_name(object.path)
                         : object.requested_as;
  page.line({{name, Style::kBold},
             {" is " + object.realpath + (is_rolled_back ? ", in a load that then failed" : "")}});
  write_identity(page, object);
  write_fact(page, "asked for", request_chain(process, object));
  std::string rule = object.found_by;
  if (rule == "path") rule = fmt::format("no search: it was asked for as `{}`", object.requested_as);
  if (!object.found_through.empty()) rule += fmt::format(", entry `{}`", object.found_through);
  write_fact(page, "found by", rule);
  if (object.is_called)
    write_fact(page, "calls", *object.is_called ? "go to this copy" : "go to another copy");
  Strings users;
  for (const ObjectReport& user : process.objects)
    for (const NeedReport& need : user.needs)
      if (need.path == object.path && user.path != object.requested_by)
        add_unique(users, base_name(user.path));
  write_fact(page, "reused by", some_of(users, 8));
  if (!object.search.empty() && object.found_by != "path") {
    page.line({{"search", Style::kFaint}}, 2);
    write_search(page, object.search, 4);
  }
  write_unconsidered(page, object);
  for (const std::string& other : object.shadows)
    if (!std::ranges::count(object.search, other, &CandidateReport::path) &&
        !std::ranges::count(object.unconsidered, other, &CandidateReport::path))
      write_fact(page, "shadows", other);
}

std::string built_for_text(const BuiltFor& built) {
  Strings parts;
  if (built.torch) parts.push_back("the symbols of torch " + built.torch->text());
  if (built.cuda) parts.push_back(fmt::format("CUDA {}", *built.cuda));
  if (built.cxx11_abi) parts.emplace_back(*built.cxx11_abi ? "the C++11 string ABI" : "the old string ABI");
  if (built.numpy) parts.emplace_back(*built.numpy == 1 ? "NumPy 1 alone" : "NumPy 2");
  return join(parts, ", ");
}

bool write_symbol(Page& page, const ProcessReport& process) {
  if (!process.bindings) return false;
  std::map<std::pair<std::string, std::string>, std::vector<const BindingReport*>> uses;
  for (const BindingReport& binding : *process.bindings)
    uses[{binding.symbol, binding.to}].push_back(&binding);
  for (const auto& [key, bindings] : uses) {
    page.gap();
    page.line(
        {{demangle(key.first), Style::kBold},
         {key.second.empty() ? " is not defined by anything in scope" : " is defined by " + key.second}});
    for (const BindingReport* binding : bindings)
      page.line(fmt::format("used by {}{}{}", binding->from,
                            binding->version.empty() ? "" : ", as version " + binding->version,
                            binding->depends_on_timing
                                ? " (lazy: a later dlopen changes this if it comes before the first call)"
                                : ""),
                2);
  }
  return !uses.empty();
}

}  // namespace

void keep_bindings_of(ProcessReport& process, const std::string& name) {
  if (!process.bindings) return;
  // Demangling every symbol is slow; the last identifier of the name must appear in a match.
  auto identifiers = words(std::string_view(name).substr(0, name.find_first_of("(<")), ":~ ");
  std::string_view last =
      identifiers.empty() || identifiers.back().starts_with("operator") ? "" : identifiers.back();
  std::erase_if(*process.bindings, [&](const BindingReport& binding) {
    const std::string& symbol = binding.symbol;
    return symbol != name && !(is_mangled(symbol) && contains(symbol, last) &&
                               (qualified_name(symbol) == name || demangle(symbol) == name));
  });
}

void write_fact(Page& page, std::string_view label, const std::string& value) {
  if (!value.empty()) page.line({{fmt::format("{:<11}", label), Style::kFaint}, {value}}, 2, 11);
}

void write_identity(Page& page, const ObjectReport& object) {
  if (const auto& component = object.component)
    write_fact(page, "component",
               fmt::format("{} {} ({})", component->name,
                           component->version.empty() ? "of unknown version" : component->version,
                           component->evidence));
  for (const ComponentReport& built : object.compiled_against)
    write_fact(page, "built for",
               fmt::format("{} {}{} ({})", built.name, built.version, built.is_lower_bound ? " or later" : "",
                           built.evidence));
  if (object.built_for) write_fact(page, "fits", built_for_text(*object.built_for));
  if (object.unread_database.empty()) {
    write_fact(page, "package", package_text(object.package));
  } else {
    write_fact(page, "package", "unknown, because " + object.unread_database);
  }
  write_fact(page, "SONAME", object.soname);
  write_fact(page, "build ID", object.build_id);
  write_fact(page, "SHA-256", object.sha256);
}

void write_search(Page& page, const std::vector<CandidateReport>& search, size_t indent) {
  std::vector<Page::Row> rows;
  for (const CandidateReport& tried : search) {
    Style style = tried.outcome == "chosen"   ? Style::kGreen
                  : tried.outcome == "absent" ? Style::kFaint
                                              : Style::kYellow;
    rows.push_back({{tried.outcome, style},
                    {tried.rule + (tried.owner.empty() ? "" : " of " + base_name(tried.owner))},
                    {tried.path}});
  }
  page.table(rows, indent);
}

bool write_why(Page& page, const ProcessReport& process, const std::string& name) {
  bool found = false;
  for (const auto* objects : {&process.objects, &process.rolled_back}) {
    for (const ObjectReport& object : *objects) {
      if (!names_object(name, object)) continue;
      write_library(page, process, object, objects == &process.rolled_back);
      found = true;
    }
  }
  for (const MissingReport& missing : process.missing) {
    if (!names_library(name, missing.name)) continue;
    page.gap();
    page.line({{missing.name, Style::kBold}, {" is not loaded; " + missing.requested_by + " asks for it"}});
    write_search(page, missing.search, 4);
    found = true;
  }
  return found || write_symbol(page, process);
}

}  // namespace ldproof
