#include "packages/installers.h"

#include "base/path.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

struct Spelling {
  // The verb and its options, in the order of InstallerCall::Verb.
  std::string_view verbs[5];
  std::string_view yes;
};

constexpr std::string_view kWheelFromSource =
    "install --force-reinstall --no-deps --no-cache-dir --no-build-isolation";

// In the order of InstallerCall::Tool. Without --force, conda would remove a package's dependents too.
constexpr Spelling kSpellings[] = {
    {{"install", "install --upgrade", "install --force-reinstall --no-deps", kWheelFromSource,
      "uninstall -y"}},
    {{"install", "install --upgrade", "install --force-reinstall --no-deps", kWheelFromSource, "uninstall"}},
    {{"install", "install", "install --force-reinstall", "install", "remove --force"}, "-y"},
    {{"install", "install", "install --reinstall", "install", "remove"}, "-y"},
    {{"install", "install", "reinstall", "install", "remove"}, "-y"},
};

// The last tool that changed the environment is the one that the user has.
std::string conda_tool(const FileSystem& files, const std::string& prefix) {
  std::string history = files.read(prefix + "/conda-meta/history").value_or(""), tool = "conda";
  for (std::string_view line : split(history, "\n")) {
    auto parts = words(line);
    if (!line.starts_with("# cmd:") || parts.size() <= 2) continue;
    tool = "conda";
    if (base_name(parts[2]).starts_with("mamba")) tool = "mamba";
    if (contains(parts[2], "micromamba")) tool = "micromamba";
  }
  return tool;
}

InstallerCall installer_of(const FileSystem& files, const Package& package) {
  const std::string& location = package.database->location();
  if (package.manager == "dpkg") return {InstallerCall::kApt, {"sudo", "apt-get"}};
  if (package.manager == "rpm") return {InstallerCall::kDnf, {"sudo", "dnf"}};
  if (package.manager == "conda")
    return {InstallerCall::kConda, {conda_tool(files, location)}, {"-p", location}};
  std::string python = interpreter_for(files, location);
  // A uv environment has no pip.
  if (package.installer == "uv" && python.empty())
    return {InstallerCall::kUv, {"uv", "pip"}, {"--target", location}};
  if (package.installer == "uv") return {InstallerCall::kUv, {"uv", "pip"}, {"--python", python}};
  return {InstallerCall::kPip, {python.empty() ? "python3" : python, "-m", "pip"}};
}

std::string specification_for(const InstallerCall& call, const Package& package) {
  bool is_conda = call.tool == InstallerCall::kConda;
  // conda takes a bare name as satisfied by whatever is installed.
  if (call.verb == InstallerCall::kUpgrade && is_conda) return package.name + ">" + package.version;
  bool is_same_release =
      call.verb == InstallerCall::kReinstall || call.verb == InstallerCall::kBuildFromSource;
  if (is_same_release && is_conda) return package.pin() + "=" + package.build;
  if (is_same_release && package.manager == "pip") return package.pin();
  return package.name;
}

}  // namespace

InstallerCall installer_call(const FileSystem& files, const Package& package, InstallerCall::Verb verb,
                             Strings specifications) {
  InstallerCall call = installer_of(files, package);
  call.verb = verb;
  call.package = package.name;
  call.specifications = std::move(specifications);
  if (verb != InstallerCall::kInstall) call.specifications = {specification_for(call, package)};
  return call;
}

Strings installer_words(const InstallerCall& call, Questions questions) {
  const Spelling& spelling = kSpellings[call.tool];
  auto verb = words(spelling.verbs[call.verb]);
  Strings line = call.program;
  line.emplace_back(verb[0]);
  line.insert(line.end(), call.place.begin(), call.place.end());
  line.insert(line.end(), verb.begin() + 1, verb.end());
  if (questions == Questions::kNone && !spelling.yes.empty()) line.emplace_back(spelling.yes);
  if (call.verb == InstallerCall::kBuildFromSource) line.push_back("--no-binary=" + call.package);
  // The names come from the packages' own records.
  if (std::ranges::any_of(call.specifications, [](const std::string& word) { return word.starts_with('-'); }))
    line.emplace_back("--");
  line.insert(line.end(), call.specifications.begin(), call.specifications.end());
  return line;
}

}  // namespace ldproof
