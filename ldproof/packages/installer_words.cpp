// How each installer spells a call.
#include "base/path.h"
#include "packages/installers.h"

namespace ldproof {
namespace {

struct Spelling {
  // The verb and its options, in the order of InstallerCall::Verb.
  std::string_view verbs[5];
  std::string_view yes;
};

constexpr std::string_view kWheelAgain = "install --force-reinstall --no-deps",
                           kWheelFromSource =
                               "install --force-reinstall --no-deps --no-cache-dir --no-build-isolation";

// In the order of InstallerCall::Tool. Without --force, conda would remove a package's dependents too.
constexpr Spelling kSpellings[] = {
    {{"install", "install --upgrade", kWheelAgain, kWheelFromSource, "uninstall -y"}},
    {{"install", "install --upgrade", kWheelAgain, kWheelFromSource, "uninstall"}},
    {{"install", "install", "install --force-reinstall", "install", "remove --force"}, "-y"},
    {{"install", "install", "install --reinstall", "install", "remove"}, "-y"},
    {{"install", "install", "reinstall", "install", "remove"}, "-y"},
    {{"install", "update", "install --force", "install", "remove"}, "-y"},
    {{"add", "add --upgrade", "fix", "add", "del"}},
};

void extend(Strings& line, const Strings& more) { line.insert(line.end(), more.begin(), more.end()); }

// The names come from the packages' own records.
void add_operands(Strings& line, const Strings& operands) {
  if (std::ranges::any_of(operands, [](const std::string& word) { return word.starts_with('-'); }))
    line.emplace_back("--");
  extend(line, operands);
}

// Nullopt for a call that leaves the lock file true.
std::optional<Strings> project_words(const InstallerCall& call, const Project& project) {
  // In the order of Project::Tool: the program, and its option for the folder.
  constexpr const char* kTools[][2] = {
      {"uv", "--project"}, {"poetry", "--directory"}, {"pdm", "--project"}, {"pixi", "--manifest-path"}};
  bool is_pixi = project.tool == Project::kPixi,
       is_reinstall = is_pixi && call.verb == InstallerCall::kReinstall;
  if (call.verb != InstallerCall::kInstall && call.verb != InstallerCall::kUpgrade && !is_reinstall)
    return std::nullopt;
  Strings line = {kTools[project.tool][0], is_reinstall ? "reinstall" : "add"};
  if (!project.folder.empty()) extend(line, {kTools[project.tool][1], project.folder});
  if (is_pixi && !is_reinstall && call.takes_wheels()) line.emplace_back("--pypi");
  add_operands(line, is_reinstall ? Strings{call.package} : call.specifications);
  return line;
}

// The index or channel that the call's specifications need beside the user's own.
Strings source_options(const InstallerCall& call) {
  if (call.tool == InstallerCall::kConda && !call.origin.source.empty()) return {"-c", call.origin.source};
  if (!call.takes_wheels()) return {};
  for (const std::string& specification : call.specifications)
    if (std::string index = index_for_version(specification); !index.empty())
      return {"--extra-index-url", index};
  return {};
}

}  // namespace

Strings installer_words(const InstallerCall& call, Questions questions) {
  if (call.project)
    if (std::optional<Strings> line = project_words(call, *call.project)) return *line;
  const Spelling& spelling = kSpellings[call.tool];
  auto verb = words(spelling.verbs[call.verb]);
  Strings line = call.program;
  line.emplace_back(verb[0]);
  extend(line, call.place);
  line.insert(line.end(), verb.begin() + 1, verb.end());
  if (questions == Questions::kNone && !spelling.yes.empty()) line.emplace_back(spelling.yes);
  if (call.verb != InstallerCall::kRemove) {
    extend(line, call.install_options);
    extend(line, source_options(call));
  }
  bool is_same_release =
      call.verb == InstallerCall::kReinstall || call.verb == InstallerCall::kBuildFromSource;
  if (call.verb == InstallerCall::kBuildFromSource && call.origin.source.empty())
    line.push_back("--no-binary=" + call.package);
  if (is_same_release && call.origin.kind == Origin::kEditable) {
    line.push_back("--editable=" + call.origin.source);
    return line;
  }
  add_operands(line, call.specifications);
  return line;
}

}  // namespace ldproof
