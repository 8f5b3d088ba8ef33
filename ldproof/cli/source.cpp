#include "cli/source.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/io.h"
#include "inspect/packed_image.h"
#include "inspect/pid.h"
#include "inspect/run.h"
#include "report/json.h"
#include "system/apptainer.h"

namespace ldproof {
namespace {

// NAME[,lazy][,global][,deepbind][,noload][,from=CALLER]. Options are taken from the right, so NAME may hold
// commas.
OpenCall parse_dlopen(std::string text) {
  constexpr std::pair<std::string_view, int> kModes[] = {{"now", 0},
                                                         {"local", 0},
                                                         {"lazy", kOpenLazy},
                                                         {"global", kOpenGlobal},
                                                         {"deepbind", kOpenDeepBind},
                                                         {"noload", kOpenNoLoad}};
  OpenCall call{.mode = 0};
  for (size_t comma; (comma = text.rfind(',')) != text.npos; text.resize(comma)) {
    std::string option = text.substr(comma + 1);
    const auto* mode = std::find_if(std::begin(kModes), std::end(kModes),
                                    [&](const auto& known) { return known.first == lower_case(option); });
    if (option.starts_with("from=")) {
      call.caller = option.substr(5);
    } else if (mode != std::end(kModes)) {
      call.mode |= mode->second;
    } else if (contains(option, ".so")) {
      break;
    } else {
      throw InputError(fmt::format(
          "--dlopen: `{}` is none of lazy, now, global, local, deepbind, noload and from=CALLER", option));
    }
  }
  if (!(call.mode & kOpenLazy)) call.mode |= kOpenNow;
  call.name = text;
  return call;
}

}  // namespace

void ModelFlags::declare_root(Flags& flags) {
  flags.push_back({"--root", &root_, "DIR", "Take every path inside this folder, such as an unpacked image"});
}

void ModelFlags::declare(Flags& flags) {
  declare_root(flags);
  flags.insert(flags.end(),
               {
                   {"--python", &pythons_, "PYTHON",
                    "The interpreter or environment that loads extension modules; `check` takes several"},
                   {"--env", &variables_, "NAME[=VALUE]",
                    "Judge as if this variable were set, or without a value unset"},
                   {"--dlopen", &dlopens_, "NAME[,OPTION...]",
                    "Then dlopen this: lazy, global, deepbind, noload, from=CALLER"},
                   {"--cpu", &cpu_, "LEVEL", "Search as on an x86-64-v1 to x86-64-v4 CPU, not this one"},
               });
}

std::unique_ptr<Machine> ModelFlags::machine() const {
  std::string root = root_;
  if (!root.empty()) {
    FileSystem host;
    refuse_packed_image(root);
    if (!host.is_folder(root)) throw InputError(fmt::format("--root: `{}` is not a folder", root));
    root = host.realpath(root);
  }
  auto machine = std::make_unique<Machine>(root);
  if (!cpu_.empty() && !glob_matches("x86-64-v[1-4]", cpu_))
    throw InputError(fmt::format("--cpu: `{}` is not one of x86-64-v1 to x86-64-v4", cpu_));
  if (!cpu_.empty()) machine->system.cpu_level = cpu_.back() - '0';
  return machine;
}

CheckRequest ModelFlags::request(Strings targets) const {
  if (pythons_.size() > 1 && !takes_several_pythons)
    throw InputError("only `check` takes --python more than once");
  CheckRequest request{std::move(targets), own_environment(), pythons_.empty() ? "" : pythons_[0]};
  if (!root_.empty()) {
    FileSystem image(FileSystem().realpath(root_));
    Environment own = request.environment;
    if (is_apptainer_sandbox(image)) request.caveats = apply_apptainer_variables(image, request.environment);
    for (const char* name : {"LD_LIBRARY_PATH", "LD_PRELOAD"})
      if (!variable(own, name).empty() && variable(own, name) == variable(request.environment, name))
        request.borrowed_variables.emplace_back(name);
  }
  for (const std::string& entry : variables_) {
    size_t equals = entry.find('=');
    std::erase(request.borrowed_variables, entry.substr(0, equals));
    request.environment.erase(entry.substr(0, equals));
    if (equals != entry.npos) request.environment[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  for (const std::string& text : dlopens_) request.dlopens.push_back(parse_dlopen(text));
  return request;
}

void show_progress_of(CheckRequest& request) {
  if (!isatty(STDERR_FILENO) || variable(request.environment, "TERM") == "dumb") return;
  request.progress = [](size_t done, size_t total) {
    std::string line = done < total ? fmt::format("\rchecking {} of {}\033[K", done, total) : "\r\033[K";
    [[maybe_unused]] ssize_t ignored = write(STDERR_FILENO, line.data(), line.size());
  };
}

void Source::declare(Flags& flags) {
  flags.push_back({"source", &path_, "SOURCE", "A program, a library or a saved report; or `-- COMMAND...`"});
  flags.push_back({"--pid", &pid_, "PID", "A running process as the source"});
  model.declare(flags);
}

Evidence Source::read(const Command& command, const Machine& machine, const Detail& detail) const {
  if (!path_.empty() + !pid_.empty() + !command.wrapped.empty() > 1)
    throw InputError("give only one of a file, --pid and `-- COMMAND...`");
  if (!is_given(command))
    throw InputError(fmt::format("{} needs a file, a saved report, --pid or `-- COMMAND...`", command.name));
  Evidence evidence = start_evidence("check");
  if (path_.empty()) evidence.report.command = pid_.empty() ? "run" : "pid";
  if (path_.empty() && !model.root().empty())
    throw InputError("--root is for files; a command runs on this machine");
  if (!pid_.empty()) {
    inspect_pids({.pids = {parse_pid(pid_)}, .detail = detail}, evidence);
  } else if (path_.empty()) {
    inspect_run(machine, {.command = command.wrapped, .detail = detail}, evidence);
  } else if (path_ == "-" || looks_like_report(FileSystem().head(path_, 256))) {
    evidence.report = parse_report(read_input(path_), path_);
  } else {
    CheckRequest request = model.request({path_});
    request.detail = detail;
    check_targets(machine, request, evidence);
  }
  return evidence;
}

}  // namespace ldproof
