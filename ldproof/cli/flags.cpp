#include <unistd.h>

#include "base/io.h"
#include "cli/command.h"
#include "inspect/build_flags.h"

namespace ldproof {
namespace {

// `$(ldproof flags)` splits at blanks and undoes no quoting, so only a word that needs quotes gets them.
std::string flag_line(const Strings& flags) {
  Strings shown;
  for (const std::string& flag : flags) {
    bool is_plain = printable(flag) == flag && flag.find_first_of(" \"'\\$`*?[]{}()<>|&;#!") == flag.npos;
    shown.push_back(is_plain ? flag : shell_quote(flag));
  }
  return join(shown, " ");
}

class FlagsCommand : public Command {
 public:
  FlagsCommand() : Command("flags", "The flags that build a program against the installed libtorch") {}

  void declare(Flags& flags) override {
    flags.insert(flags.end(), {{"--python", &python_, "INTERPRETER",
                                "Or an environment, or an unpacked libtorch; by default the first on PATH"},
                               {"--cflags", &compile_only_, "", "Only the compiler's flags"},
                               {"--libs", &link_only_, "", "Only the linker's flags"}});
  }

  int run() override {
    BuildFlags flags = torch_build_flags(System(), python_, own_environment());
    Strings chosen = link_only_ && !compile_only_ ? Strings() : flags.compile;
    if (link_only_ || !compile_only_) chosen.insert(chosen.end(), flags.link.begin(), flags.link.end());
    write_descriptor(STDOUT_FILENO, flag_line(chosen) + "\n", "the output");
    return kClean;
  }

 private:
  std::string python_;
  bool compile_only_ = false, link_only_ = false;
};

const Registration kFlagsCommand = register_command<FlagsCommand>(100);

}  // namespace
}  // namespace ldproof
