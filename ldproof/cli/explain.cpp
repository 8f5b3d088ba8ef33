#include "inspect/explain.h"

#include "base/error.h"
#include "base/io.h"
#include "cli/source.h"
#include "findings/code.h"
#include "logs/log_reader.h"

namespace ldproof {
namespace {

class ExplainCommand : public Command {
 public:
  ExplainCommand()
      : Command("explain", "What does this pasted error mean here? With a finding code: its manual page") {}

  void declare(Flags& flags) override {
    flags.push_back(
        {"log", &subject_, "FILE|CODE", "A log, - for standard input (the default), or a finding code"});
    flags.push_back({"--codes", &lists_codes_, "", "List the finding codes"});
    flags.push_back({"--manual", &prints_manual_, "", "Print every code's page, as Markdown"});
    model_.declare(flags);
    output_.declare_presentation(flags);
  }

  int run() override {
    if (lists_codes_ + prints_manual_ + !subject_.empty() > 1)
      throw InputError("give only one of a log, a code, --codes and --manual");
    if (lists_codes_) {
      std::string names;
      for (const CodeRow& row : code_table()) names.append(row.name).append("\n");
      return print(names);
    }
    if (prints_manual_) {
      Strings pages = {
          "# Findings\n\nWhere several codes fit one cause, the earlier one here wins. `ldproof explain "
          "CODE` prints one page.\n"};
      for (const CodeRow& row : code_table()) pages.push_back(manual_page(row.code));
      return print(join(pages, "\n"));
    }
    if (std::optional<Code> code = code_named(subject_)) return print(manual_page(*code));
    if (!subject_.empty() && subject_ != "-" && access(subject_.c_str(), F_OK) != 0 && errno == ENOENT &&
        !contains(subject_, ".") && !contains(subject_, "/"))
      throw InputError("`" + subject_ +
                       "` is neither a file nor a finding code; `ldproof explain --codes` lists the codes");
    return explain();
  }

 private:
  static int print(const std::string& text) {
    write_descriptor(STDOUT_FILENO, text, "the output");
    return kClean;
  }

  int explain() {
    output_.prepare();
    const Machine& machine = lasting(model_.machine());
    std::string path = subject_.empty() ? "-" : subject_;
    if (path == "-" && isatty(STDIN_FILENO)) complain("paste the error, then press Ctrl-D on an empty line");
    Evidence evidence = start_evidence(name);
    explain_log(machine, model_.request({}), read_log(path), evidence);
    return output_.deliver(output_.conclude(std::move(evidence)));
  }

  std::string subject_;
  bool lists_codes_ = false, prints_manual_ = false;
  ModelFlags model_;
  Output output_;
};

const Registration kExplainCommand = register_command<ExplainCommand>(60);

}  // namespace
}  // namespace ldproof
