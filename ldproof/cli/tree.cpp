#include "base/error.h"
#include "cli/source.h"

namespace ldproof {
namespace {

class TreeCommand : public Command {
 public:
  TreeCommand() : Command("tree", "Which file serves each dependency, by which rule; reads no symbols") {}

  void declare(Flags& flags) override {
    flags.push_back({"files", &files_, "FILE", "Programs, libraries or extension modules"});
    model_.declare(flags);
    output_.declare(flags);
  }

  int run() override {
    if (files_.empty()) throw InputError("tree needs a program or a library");
    output_.prepare();
    CheckRequest request = model_.request(files_);
    request.depth = Depth::kFiles;
    request.detail = output_.detail(false);
    request.detail.objects = true;
    request.detail.searches = request.detail.identity;
    Evidence evidence = start_evidence(name);
    check_targets(lasting(model_.machine()), request, evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

 private:
  Strings files_;
  ModelFlags model_;
  Output output_;
};

const Registration kTreeCommand = register_command<TreeCommand>(30);

}  // namespace
}  // namespace ldproof
