// The loader found a file and could not take it: library-invalid, mapping-refused, static-tls-exhausted.
#include "rules/remedies.h"

namespace ldproof {
namespace {

void add_mapping_advice(const Failure& failure, const std::string& file, Diagnosis& diagnosis) {
  if (contains(failure.reason, "executable stack")) {
    diagnosis.finding.evidence.push_back(
        labelled("cause", "it asks for an executable stack, which dlopen refuses from glibc 2.41 on"));
    diagnosis.remedies.push_back(
        advice("relink it with -Wl,-z,noexecstack or, if it runs no code on the stack, clear the flag",
               shell_line({"patchelf", "--clear-execstack", file})));
  } else if (contains(failure.reason, "aligned")) {
    diagnosis.finding.evidence.push_back(
        labelled("cause",
                 "a segment does not fit this machine's page size; stripping after patchelf, or a 4 KB build "
                 "on 64 KB pages, does that"));
    diagnosis.remedies.push_back(advice("install it afresh, or relink it with -Wl,-z,max-page-size=65536"));
  } else {
    diagnosis.finding.evidence.push_back(labelled("cause", "its file system is mounted noexec"));
    diagnosis.remedies.push_back(
        advice("move it to a file system that allows execution; for a generated file, point TMPDIR or its "
               "cache folder there"));
    diagnosis.causes.emplace_back("noexec");
  }
}

// A sound copy further along the search would have served.
void add_later_copy(const Case& c, const Failure& failure, Diagnosis& diagnosis) {
  if (!failure.trail || failure.trail->empty()) return;
  const Candidate& bad = failure.trail->back();
  for (const Candidate& other : c.process.all_candidates(failure.requester, failure.name)) {
    if (other.verdict != Verdict::kChosen || other.path == bad.path ||
        !c.machine.system.elf(c.absolute(other.path)))
      continue;
    diagnosis.finding.evidence.push_back(labelled(
        "hides", fmt::format("{}, through {}", c.describe(c.absolute(other.path)), c.describe_rule(other))));
    if (bad.rule == Rule::kLibraryPath)
      diagnosis.remedies.insert(diagnosis.remedies.begin(), remove_from_library_path(c, bad.entry));
    return;
  }
}

}  // namespace

Diagnosis diagnose_invalid_file(const Machine& machine, const std::string& path) {
  std::string file = machine.files.real_entry(path);
  const Binary& binary = machine.system.binary(path);
  std::string problem = binary.problem.empty() ? "not a library that can be loaded" : binary.problem;
  Diagnosis diagnosis{.finding = {"library-invalid", Severity::kError,
                                  fmt::format("`{}` is unusable: {}", base_name(file), problem), file},
                      .causes = {"invalid " + file},
                      .explains = {file_key(machine.files.realpath(path))},
                      .symptom_of = {file_key(machine.files.realpath(path))}};
  diagnosis.finding.evidence.push_back(
      labelled("file", fmt::format("{}, {}", file, counted(machine.files.status(path).size, "byte"))));
  std::string_view content = binary.mapping ? binary.mapping->content() : "";
  if (std::string target = link_target_in_text(content); !target.empty()) {
    std::string real = machine.files.realpath(join_path(dir_name(file), target));
    if (machine.system.elf(real))
      diagnosis.remedies.push_back({{"restore the link", shell_line({"ln", "-sfn", "--", target, file})},
                                    Change{.substitutes = {{machine.files.realpath(file), real}}}});
    diagnosis.causes.push_back("links as text in " + dir_name(file));
  } else if (content.starts_with("version https://git-lfs")) {
    diagnosis.remedies.push_back(
        advice("fetch the real file", shell_line({"git", "-C", dir_name(file), "lfs", "pull"})));
    diagnosis.causes.push_back("LFS pointers in " + dir_name(file));
  } else if (contains(problem, "linker script")) {
    diagnosis.remedies.push_back(
        advice(fmt::format("load the library by its versioned name, such as `{}.N`", base_name(file))));
  }
  diagnosis.remedies.push_back(
      reinstall_owner(machine, path)
          .value_or(advice("copy or build the file again, and check that the disk has room")));
  return diagnosis;
}

void diagnose_unusable_file(Case& c, const Load& load, const Failure& failure) {
  std::string path = c.absolute(failure.path), file = c.machine.files.real_entry(path);
  Severity severity = c.severity_of(load, failure);
  const ElfFile* elf = c.machine.system.elf(path);
  if (auto damage = c.options.files_only ? std::nullopt : check_package_records(c.machine, path, true))
    c.found.push_back(std::move(*damage));
  if (failure.kind == Failure::kRefused) {
    add_mapping_advice(
        failure, file,
        c.add("mapping-refused", severity,
              fmt::format("the loader will not map `{}`: {}", base_name(file), failure.reason), file));
    return;
  }
  if (elf && elf->architecture() != c.process.profile()->architecture) {
    c.add("wrong-architecture", severity,
          fmt::format("`{}` is built for {}, not {}", base_name(file), architecture_name(elf->architecture()),
                      architecture_name(c.process.profile()->architecture)),
          file)
        .remedies.push_back(advice("replace it with a build for this system"));
  } else {
    Diagnosis& diagnosis = c.found.emplace_back(diagnose_invalid_file(c.machine, path));
    diagnosis.situation = &c.situation;
    diagnosis.finding.severity = severity;
    // Programs try a library's unversioned name first, and on a developer's machine that can be a script.
    if (c.situation.observed && load.root.object == kNoObject && !c.situation.command_failed() &&
        contains(diagnosis.finding.message, "linker script"))
      diagnosis.finding.severity = Severity::kNote;
    if (elf) diagnosis.finding.message = fmt::format("`{}` is unusable: {}", base_name(file), failure.reason);
    if (!elf) diagnosis.finding.evidence.push_back(labelled("loader", failure.reason));
  }
  c.found.back().finding.evidence.push_back(labelled("wanted by", c.describe(failure.requester)));
  add_later_copy(c, failure, c.found.back());
}

void diagnose_static_tls(Case& c, const Load& load, const Failure& failure) {
  const Object& object = c.process[failure.provider];
  const Segment* block = object.elf ? object.elf->segment(PT_TLS) : nullptr;
  uint64_t size = block ? block->memory_size : 0;
  Diagnosis& diagnosis = c.add(
      "static-tls-exhausted", c.situation.may_be_unused ? Severity::kNote : c.severity_of(load, failure),
      fmt::format("`{}` needs {} of static thread-local storage, which {} once the process has started",
                  c.name_of(failure.provider), counted(size, "byte"),
                  failure.is_doubtful ? "is at risk of not fitting" : "does not fit"),
      c.path_of(failure.provider));
  diagnosis.causes = {"static TLS of " + object.realpath};
  Strings& evidence = diagnosis.finding.evidence;
  evidence.push_back(labelled("cause", fmt::format("`{}` reaches it by the initial-exec model; libraries "
                                                   "that come by dlopen share about 1,700 bytes for that",
                                                   c.name_of(failure.requester))));
  Strings others;
  for (ObjectId id : c.process.load_order())
    if (const Segment* used = c.process[id].elf ? c.process[id].elf->segment(PT_TLS) : nullptr;
        used && c.process[id].load && c.process[id].has_static_tls)
      others.push_back(fmt::format("{} ({})", c.name_of(id), used->memory_size));
  if (!others.empty()) evidence.push_back(labelled("used by", some_of(others, 5)));
  constexpr uint64_t kNearTheLimit = 2048;
  if (c.situation.observed && size < kNearTheLimit)
    evidence.push_back(labelled("caveat",
                                "this may be caused by observation, which moves the limit a little; run the "
                                "command alone to be sure"));
  diagnosis.remedies.push_back(
      preload(c, object.lookup_path, "since libraries that are present at the start have no such limit"));
  if (c.process.profile()->has_tls_tunable && c.situation.has_users_environment) {
    std::string before(variable(c.process.launch().environment, "GLIBC_TUNABLES"));
    std::string value = fmt::format("{}{}glibc.rtld.optional_static_tls={}", before,
                                    before.empty() ? "" : ":", size + 2 * kNearTheLimit);
    diagnosis.remedies.push_back(
        {{"enlarge the reserve", "export GLIBC_TUNABLES=" + shell_quote(value), {{"GLIBC_TUNABLES", value}}},
         Change{.env = {{"GLIBC_TUNABLES", value}}}});
  }
  diagnosis.remedies.push_back(
      advice(fmt::format("rebuild `{}` with -ftls-model=global-dynamic", c.name_of(failure.requester))));
}

}  // namespace ldproof
