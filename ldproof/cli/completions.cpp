// Shell completions and the man page, written from the flags that the commands declare.
#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/io.h"
#include "cli/command.h"

namespace ldproof {
namespace {

struct Usage {
  std::unique_ptr<Command> command;
  Flags options, positionals;
};

std::vector<Usage> all_usages() {
  std::vector<Usage> usages;
  for (auto& command : all_commands()) {
    Usage& usage = usages.emplace_back(Usage{std::move(command)});
    Flags flags;
    usage.command->declare(flags);
    for (Flag& flag : flags)
      (flag.names.starts_with('-') ? usage.options : usage.positionals).push_back(std::move(flag));
  }
  return usages;
}

bool takes_value(const Flag& flag) { return !std::holds_alternative<bool*>(flag.value); }

std::string backslashed(std::string_view text, std::string_view special) {
  std::string out;
  for (char c : text) out.append(special.find(c) == special.npos ? "" : "\\").push_back(c);
  return out;
}

std::string bash_completions(const std::vector<Usage>& usages) {
  std::string names, cases;
  for (const Usage& usage : usages) {
    names += std::string(usage.command->name) + " ";
    cases += fmt::format("    {}) words='--help", usage.command->name);
    for (const Flag& flag : usage.options)
      for (auto name : split(flag.names, ",")) cases += " " + std::string(name);
    cases += "' ;;\n";
  }
  return fmt::format(R"(_ldproof() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words='{}--help --version'
  COMPREPLY=()
  # Anything but a flag, and all that follows --, is left to the shell's file completion.
  [[ $COMP_CWORD = 1 || ($current = -* && " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *' -- '*) ]] || return 0
  [[ $COMP_CWORD = 1 ]] || case ${{COMP_WORDS[1]}} in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -o bashdefault -F _ldproof ldproof
)",
                     names, cases);
}

std::string zsh_completions(const std::vector<Usage>& usages) {
  std::string commands, cases;
  for (const Usage& usage : usages) {
    commands += "  " + shell_quote(fmt::format("{}:{}", usage.command->name, usage.command->summary)) + "\n";
    cases += fmt::format("  {}) _arguments -S", usage.command->name);
    for (const Flag& flag : usage.options)
      for (auto name : split(flag.names, ","))
        cases +=
            " \\\n    " + shell_quote(fmt::format(
                              "{}{}[{}]{}", std::holds_alternative<Strings*>(flag.value) ? "*" : "", name,
                              backslashed(flag.help, "[]:\\"),
                              takes_value(flag) ? ":" + backslashed(flag.value_name, ":") + ":_files" : ""));
    cases += " \\\n    '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef ldproof
local -a commands=(
{})
if (( CURRENT == 2 )); then
  _describe command commands
  return
fi
shift words
(( CURRENT-- ))
case $words[1] in
{}esac
)",
                     commands, cases);
}

std::string fish_completions(const std::vector<Usage>& usages) {
  auto quoted = [](std::string_view text) { return "'" + backslashed(text, "'\\") + "'"; };
  std::string script;
  for (const Usage& usage : usages) {
    script += fmt::format("complete -c ldproof -f -n __fish_use_subcommand -a {} -d {}\n",
                          usage.command->name, quoted(usage.command->summary));
    for (const Flag& flag : usage.options) {
      script += fmt::format("complete -c ldproof -n '__fish_seen_subcommand_from {}'", usage.command->name);
      for (auto name : split(flag.names, ","))
        script += name.starts_with("--") ? " -l " + std::string(name.substr(2))
                                         : " -s " + std::string(name.substr(1));
      script += fmt::format("{} -d {}\n", takes_value(flag) ? " -r" : "", quoted(flag.help));
    }
  }
  return script;
}

std::string man_page(const std::vector<Usage>& usages) {
  auto roff = [](std::string_view text) { return "\\&" + backslashed(text, "-\\"); };
  std::string page = ".TH LDPROOF 1 \"\" \"ldproof " LDPROOF_VERSION R"("
.SH NAME
ldproof \- prove which native libraries a process loads and why
.SH SYNOPSIS
.B ldproof
.I COMMAND
.RI [ OPTION ...]
.RI [ ARGUMENT ...]
.SH DESCRIPTION
ldproof models the dynamic loader and observes real processes.
It names the root cause of a link or load failure, and offers a fix that it has checked.
It never changes your files or packages.
.B ldproof explain
.I CODE
prints the page of a finding's code.
.SH COMMANDS
)";
  for (const Usage& usage : usages) {
    std::string synopsis = usage.command->name;
    for (const Flag& flag : usage.positionals)
      synopsis +=
          " " + flag.value_name +
          (std::holds_alternative<Strings*>(flag.value) && !flag.value_name.ends_with("...") ? "..." : "");
    page += fmt::format(".SS \"{}{}\"\n{}\n", roff(synopsis),
                        usage.command->wraps_a_command ? " [\\-\\- COMMAND...]" : "",
                        roff(usage.command->summary));
    for (const Flag& flag : usage.positionals)
      page += fmt::format(".TP\n\\fI{}\\fR\n{}\n", roff(flag.value_name), roff(flag.help));
    for (const Flag& flag : usage.options)
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(flag.names), roff(flag.value_name),
                          roff(flag.help));
  }
  return page + R"(.SH "EXIT STATUS"
0 with no error finding; 1 with one, or under \-\-strict with a warning; 2 for wrong usage or unreadable input.
.B run
and
.B link
return the status of the command that they ran, unless that is 0 and a condition that you set is not met.
)";
}

class CompletionsCommand : public Command {
 public:
  CompletionsCommand() : Command("completions", "Print the completion script for a shell, or the man page") {}

  void declare(Flags& flags) override {
    flags.push_back({"shell", &shell_, "SHELL", "bash, zsh or fish"});
    flags.push_back({"--man-page", &prints_man_page_, "", "Print the man page, as roff"});
  }

  int run() override {
    auto* write = prints_man_page_   ? (shell_.empty() ? man_page : nullptr)
                  : shell_ == "bash" ? bash_completions
                  : shell_ == "zsh"  ? zsh_completions
                  : shell_ == "fish" ? fish_completions
                                     : nullptr;
    if (!write) throw InputError("completions takes one of bash, zsh, fish and --man-page");
    write_descriptor(STDOUT_FILENO, write(all_usages()), "the output");
    return kClean;
  }

 private:
  std::string shell_;
  bool prints_man_page_ = false;
};

const Registration kCompletionsCommand = register_command<CompletionsCommand>(130);

}  // namespace
}  // namespace ldproof
