#include "base/error.h"
#include "base/io.h"
#include "cli/output.h"
#include "report/json.h"

namespace ldproof {
namespace {

class ShowCommand : public Command {
 public:
  ShowCommand() : Command("show", "A saved report again, in any format") {}

  void declare(Flags& flags) override {
    flags.push_back({"report", &path_, "REPORT", "A file saved with -o, or - for standard input"});
    output_.declare(flags);
  }

  int run() override {
    if (path_.empty()) throw InputError("show needs a saved report");
    output_.prepare();
    return output_.deliver(output_.conclude({parse_report(read_input(path_), path_)}));
  }

 private:
  std::string path_;
  Output output_;
};

const Registration kShowCommand = register_command<ShowCommand>(120);

}  // namespace
}  // namespace ldproof
