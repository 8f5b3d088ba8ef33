#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "cli/source.h"
#include "render/documents.h"
#include "render/text.h"

namespace ldproof {
namespace {

class WhyCommand : public Command {
 public:
  WhyCommand()
      : Command("why", "Why this copy of a library, and which lost? Who defines a symbol, and who uses it?",
                true) {}

  void declare(Flags& flags) override {
    flags.push_back({"name", &name_, "NAME", "A library (nccl, libnccl.so.2) or a symbol, mangled or not"});
    source_.declare(flags);
    output_.declare(flags);
  }

  int run() override {
    if (name_.empty()) throw InputError("why needs a library or a symbol: ldproof why NAME SOURCE");
    output_.prepare();
    Detail detail = output_.detail(true);
    detail.shadows = detail.searches = true;
    detail.bindings = !LibraryName(name_).is_library;
    Report report = output_.conclude(source_.read(*this, lasting(source_.model.machine()), detail));

    Page page(describe_terminal(STDOUT_FILENO));
    Strings answers;
    bool knows_symbols = false;
    for (ProcessReport& process : report.processes) {
      knows_symbols |= process.bindings.has_value();
      keep_bindings_of(process, name_);
      // Workers of one job give one answer.
      Page own({});
      if (write_why(own, process, name_) && add_unique(answers, own.text())) write_why(page, process, name_);
    }
    if (answers.empty() && !report.processes.empty())
      page.line(fmt::format("no library named `{}` is loaded or asked for{}", name_,
                            !detail.bindings ? ""
                            : knows_symbols  ? ", and nothing refers to such a symbol"
                                             : "; to ask about a symbol, save the report with --bindings"));
    if (output_.is_text())
      std::erase_if(report.findings, [&](const Finding& finding) {
        return finding.severity == Severity::kNote && !output_.all();
      });
    write_findings(page, report, true);
    write_probes(page, report);
    return output_.deliver(report, STDOUT_FILENO, page.text());
  }

 private:
  std::string name_;
  Source source_;
  Output output_;
};

const Registration kWhyCommand = register_command<WhyCommand>(40);

}  // namespace
}  // namespace ldproof
