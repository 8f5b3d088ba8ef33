#include "rules/load/other_libc.h"

namespace ldproof {
namespace {

bool is_glibcs_file(std::string_view name) {
  return any_glob_matches(
      "ld-linux*.so.? libc.so.6 libm.so.6 libresolv.so.2 libmvec.so.1 libnsl.so.1 libanl.so.1",
      base_name(name));
}

// Outside Alpine, musl's library has no SONAME, and is recorded under the name of glibc's linker script.
bool is_musls_file(std::string_view name) {
  return any_glob_matches("libc.musl-*.so.1 ld-musl-*.so.1 libc.so", base_name(name));
}

bool is_glibcs_symbol(const ElfFile& file, std::string_view name) {
  const DynamicSymbols& symbols = file.symbols();
  for (uint32_t i = 0; i < symbols.count(); ++i)
    if (const SymbolVersion* version = symbols.version(i);
        version && version->name.starts_with("GLIBC_") && symbols[i].name == name)
      return true;
  return false;
}

bool has_musl(const RuleContext& c) {
  if (const LoaderProfile* profile = c.process.profile()) return profile->is_musl;
  return !c.machine.files.list_starting_with("/lib", "ld-musl-").empty();
}

}  // namespace

const char* other_libc_wanted(const RuleContext& c, const Failure& failure) {
  const ElfFile* file = c.process[failure.requester].elf;
  if (!file) return nullptr;
  bool is_about_file = failure.kind == Failure::kNotFound || failure.kind == Failure::kBadFile;
  if (has_musl(c)) {
    if (is_about_file && is_glibcs_file(failure.name)) return "glibc";
    if (failure.kind == Failure::kUndefined && is_glibcs_symbol(*file, failure.name)) return "glibc";
    return nullptr;
  }
  if (is_about_file && is_musls_file(failure.name)) return "musl";
  return nullptr;
}

bool blame_other_libc(RuleContext& c, const Load& load, const Failure& failure) {
  // A program may try such a name to learn what system it is on.
  if ((load.number && load.root.object == kNoObject) || failure.is_ignored || c.evidence.may_be_unused)
    return false;
  const char* wanted = other_libc_wanted(c, failure);
  if (!wanted) return false;
  bool is_for_musl = !has_musl(c);
  if (is_for_musl && !c.process.profile() &&
      default_interpreter(c.machine.files, *c.process[failure.requester].elf).empty())
    return false;
  const char* found = is_for_musl ? "glibc" : "musl";
  Diagnosis& diagnosis = c.add(Code::kWrongArchitecture, c.severity_of(load, failure),
                               fmt::format("{} was built for {}, and this system has {}",
                                           c.name_with_package(failure.requester), wanted, found),
                               c.path_of(failure.requester));
  diagnosis.causes = {{Cause::kOtherLibc, c.owner_of(failure.requester)}};
  diagnosis.subjects = {subject_of(c.process, failure)};
  diagnosis.add_lasting_fact("needs", fmt::format("`{}`, which only {} has", failure.name, wanted));
  if (is_for_musl) {
    diagnosis.advise(
        "use its build for glibc, such as a manylinux wheel; files that were copied from Alpine do not run "
        "here");
  } else {
    diagnosis.advise(
        "use an image with glibc, such as Debian's slim one, or a build for musl, such as a musllinux wheel");
  }
  return true;
}

}  // namespace ldproof
