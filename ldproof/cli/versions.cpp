#include "base/error.h"
#include "base/io.h"
#include "cli/source.h"
#include "components/catalogue.h"
#include "inspect/installed.h"
#include "inspect/versions_in_log.h"

namespace ldproof {
namespace {

class VersionsCommand : public Command {
 public:
  VersionsCommand()
      : Command("versions",
                "Driver, toolkit, header, compiled-against, loaded and packaged versions, side by side",
                true) {}

  void declare(Flags& flags) override {
    flags.push_back({"component", &component_, "COMPONENT", "Such as nccl or cudnn: that one alone"});
    source_.declare(flags);
    flags.push_back({"--log", &logs_, "FILE", "A job's log, for the version lines that NCCL printed"});
    flags.push_back({"--search", &folders_, "DIR", "Also look for other copies under this folder"});
    output_.declare(flags);
  }

  int run() override {
    output_.prepare();
    std::vector<LayerReport> logged;
    for (const std::string& log : logs_)
      for (LayerReport& row : layers_in_log(read_text_input(log), log)) logged.push_back(std::move(row));
    const Machine& machine = lasting(source_.model.machine());
    choose_component(machine);
    for (const std::string& folder : folders_)
      if (!FileSystem(machine.files.root()).is_folder(folder))
        throw InputError("--search: `" + folder + "` is not a folder");
    CheckRequest request = source_.model.request({});
    request.detail = output_.detail(true);
    request.detail.cuda = request.detail.gpu_code = request.detail.shadows = true;
    Evidence evidence = source_.is_given(*this) ? source_.read(*this, machine, request.detail)
                                                : read_python(machine, request);
    Report& report = evidence.report;
    report.command = name;
    // A saved report may be from another machine, to which nothing that lies here belongs.
    if (!report.was_saved && !(report.processes.empty() && !report.unreadable.empty()))
      add_installed_layers(machine, request.environment, folders_, evidence);
    evidence.added_layers.insert(evidence.added_layers.end(), logged.begin(), logged.end());
    output_.policy().wants_versions = true;
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  // A lone word that is a file or a program is the source, as is one that names no component.
  void choose_component(const Machine& machine) {
    if (component_.empty()) return;
    std::string name = lower_case(component_);
    if (name == "cuda") name = "cudart";
    bool is_component = std::ranges::count(catalogue(), name, &ComponentRule::name);
    bool is_path = machine.files.is_file(component_) ||
                   !machine.system.find_program(component_, own_environment()).empty();
    if (is_component && (source_.is_given(*this) || !is_path)) {
      output_.policy().component = name;
    } else if (source_.is_given(*this)) {
      throw InputError("`" + component_ +
                       "` is no component that ldproof knows, such as nccl, cudnn or torch; give only one of "
                       "a file, --pid and `-- COMMAND...`");
    } else {
      source_.set_path(component_);
    }
  }

  Evidence read_python(const Machine& machine, CheckRequest request) const {
    Evidence evidence = start_evidence(name);
    if (!request.python.empty() &&
        machine.files.status(machine.system.find_program(request.python, request.environment)).error &&
        !machine.files.is_folder(request.python))
      throw InputError("--python: there is no `" + request.python + "`");
    request.targets = {installed_torch(machine, request.environment, request.python)};
    if (!request.targets[0].empty()) check_targets(machine, request, evidence);
    return evidence;
  }

  std::string component_;
  Source source_;
  Output output_;
  Strings logs_, folders_;
};

const Registration kVersionsCommand = register_command<VersionsCommand>(70);

}  // namespace
}  // namespace ldproof
