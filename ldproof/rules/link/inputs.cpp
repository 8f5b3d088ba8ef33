// Inputs that the linker cannot find or cannot read.
#include <fmt/core.h>

#include "base/path.h"
#include "rules/link/nearby.h"

namespace ldproof::linking {
namespace {

// Where a library is, best first: under the name that -l looks for, then under a versioned one.
Strings places_of(const Link& link, const LinkItem& item, const std::string& stem) {
  const FileSystem& files = link.system().files;
  Strings exact, versioned, folders = likely_library_folders(link);
  std::set<FileId> seen;
  for (const std::string& folder : folders) {
    for (const FolderEntry& entry : files.list(folder)) {
      bool is_exact = stem.starts_with(':')
                          ? entry.name == stem.substr(1)
                          : entry.name == "lib" + stem + ".a" || entry.name == "lib" + stem + ".so";
      if (!is_exact && !entry.name.starts_with("lib" + stem + ".so.")) continue;
      std::string path = join_path(folder, entry.name);
      const ElfFile* elf = link.system().elf(path);
      if (!files.is_file(path) || (elf && link.architecture() && elf->architecture() != link.architecture()))
        continue;
      if (seen.insert(files.status(path).id).second)
        (is_exact && !(elf && item.state.static_only) ? exact : versioned).push_back(path);
    }
  }
  exact.insert(exact.end(), versioned.begin(), versioned.end());
  return exact;
}

void advise_on_library(const LinkCase& subject, const LinkItem& item, Finding& finding) {
  const Link& link = subject.link;
  Strings places = places_of(link, item, item.name);
  // -llibfoo and -lfoo.so are slips for -lfoo.
  std::string stem = item.name.substr(item.name.starts_with("lib") ? 3 : 0);
  stem = stem.substr(0, stem.ends_with(".a") ? stem.size() - 2 : stem.find(".so"));
  if (places.empty() && stem != item.name) places = places_of(link, item, stem);
  if (places.empty()) {
    finding.fixes.push_back({.text = "build or install the library, and name its folder with `-L`"});
    return;
  }
  for (size_t i = 0; i < std::min<size_t>(places.size(), 5); ++i)
    finding.evidence.push_back("it is at " + places[i]);
  if (item.state.static_only && link.system().elf(places[0])) {
    finding.message += ": only a shared library exists, and this part of the link is static";
    finding.fixes.push_back(
        {.text =
             fmt::format("install or build `lib{}.a`, or link this library after `-Wl,-Bdynamic`", stem)});
    return;
  }
  finding.message += fmt::format("; it is at `{}`", places[0]);
  Strings added = words_that_link(link, places[0]);
  if (added.back().starts_with("-l:") && !item.name.starts_with(':'))
    finding.evidence.push_back(
        fmt::format("`-l` needs the unversioned name `lib{}.so`, which development packages add", stem));
  finding.fixes.push_back(command_fix(fmt::format("link it with `{}`", shell_line(added)),
                                      subject.command->replacing(item.as_written(), added)));
}

Finding not_found(const LinkCase& subject, const LinkItem& item) {
  const FileSystem& files = subject.link.system().files;
  Finding finding{.code = "library-missing",
                  .message = fmt::format("the linker cannot find `{}`", item.as_written())};
  for (const ObjectFile* object : subject.link.objects())
    if (finding.culprit.empty() && !object->input->is_runtime) finding.culprit = object->name;
  if (item.kind != LinkItem::kLibrary) {
    finding.fixes.push_back({.text = "build that file first, or correct its path"});
    return finding;
  }
  Strings searched;
  for (const std::string& folder : subject.link.library_folders()) {
    if (files.is_folder(folder)) add_unique(searched, files.realpath(folder));
    std::string path = join_path(folder, "lib" + item.name + ".so");
    if (std::optional<std::string> target = files.link_target(path))
      if (!files.is_file(path))
        finding.evidence.push_back(fmt::format("{} is a link to `{}`, which is not there", path, *target));
  }
  finding.evidence.push_back("searched " + some_of(searched, 12));
  advise_on_library(subject, item, finding);
  return finding;
}

Finding foreign(const LinkCase& subject, const BadInput& input) {
  const ElfFile* file = subject.link.system().elf(input.path);
  std::string wanted = architecture_name(subject.link.architecture().value_or(host_architecture()));
  Finding finding{
      .code = "wrong-architecture",
      .message = fmt::format("`{}` is built for {}, and this link is for {}", input.path,
                             file ? architecture_name(file->architecture()) : "another CPU", wanted),
      .culprit = input.path};
  finding.fixes.push_back({.text = fmt::format("build or install it for {}", wanted)});
  return finding;
}

Finding invalid(const std::string& name, const std::string& path, const std::string& reason) {
  return {.code = "library-invalid",
          .message = fmt::format("`{}` cannot be linked: {}", name, reason),
          .culprit = path,
          .fixes = {{.text = contains(reason, "LFS") ? "fetch the real file with `git lfs pull`"
                                                     : "build or fetch it again"}}};
}

}  // namespace

void find_bad_inputs(LinkCase& subject) {
  std::set<std::string> seen;
  for (const BadInput& input : subject.link.bad_inputs()) {
    if (!seen.insert(input.item.as_written()).second) continue;
    subject.findings.push_back(input.kind == BadInput::kNotFound ? not_found(subject, input.item)
                               : input.kind == BadInput::kForeign
                                   ? foreign(subject, input)
                                   : invalid(input.path, input.path, input.reason));
  }
  for (const ObjectFile* object : subject.link.objects())
    if (object->is_damaged)
      subject.findings.push_back(invalid(object->name, object->input->path, object->obstacle));
}

}  // namespace ldproof::linking
