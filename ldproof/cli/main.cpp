#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/io.h"
#include "cli/command.h"

namespace ldproof {
namespace {

void add_flag(CLI::App& app, const Flag& flag) {
  if (auto* const* on = std::get_if<bool*>(&flag.value)) {
    app.add_flag(flag.names, **on, flag.help);
  } else if (auto* const* text = std::get_if<std::string*>(&flag.value)) {
    app.add_option(flag.names, **text, flag.help)->type_name(flag.value_name);
  } else {
    // Taken word by word: CLI11's own list handling would split a path such as "[a,b]".
    Strings* list = std::get<Strings*>(flag.value);
    CLI::Option* option = app.add_option(
        flag.names, CLI::callback_t([list](const Strings& values) { return *list = values, true; }),
        flag.help);
    option->type_name(flag.value_name)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (!flag.names.starts_with('-')) option->expected(0, -1)->allow_extra_args();
  }
}

// A word after `--` is never a flag, whatever it starts with.
void add_positional(const Flags& flags, const std::string& word) {
  for (const Flag& flag : flags) {
    if (flag.names.starts_with('-')) continue;
    if (auto* const* list = std::get_if<Strings*>(&flag.value)) return (*list)->push_back(word);
    if (std::string* text = std::get<std::string*>(flag.value); text->empty()) return void(*text = word);
  }
  throw InputError("`" + word + "` is one argument too many; see --help");
}

void guard_inputs(const Flags& flags, const Strings& wrapped) {
  Strings inputs = wrapped, outputs;
  inputs.emplace_back("-");
  for (const Flag& flag : flags) {
    if (flag.role == Flag::kRenewable) continue;
    Strings& names = flag.role == Flag::kOutput ? outputs : inputs;
    if (auto* const* text = std::get_if<std::string*>(&flag.value)) names.push_back(**text);
    if (auto* const* list = std::get_if<Strings*>(&flag.value))
      names.insert(names.end(), (*list)->begin(), (*list)->end());
  }
  for (const std::string& output : outputs) refuse_to_replace(output, inputs);
}

int dispatch(Strings arguments) {
  CLI::App app("Proves which native libraries a process loads and why, and names the cause when one fails.",
               "ldproof");
  app.set_version_flag("--version", "ldproof " LDPROOF_VERSION);
  app.require_subcommand(0, 1);
  auto commands = all_commands();
  Command* chosen = nullptr;
  CLI::App* parser = nullptr;
  for (auto& command : commands) {
    CLI::App* subcommand = app.add_subcommand(command->name, command->summary);
    if (arguments.empty() || arguments[0] != command->name) continue;
    chosen = command.get();
    parser = subcommand;
  }
  if (!chosen && !arguments.empty() && !arguments[0].starts_with('-'))
    throw InputError("there is no command `" + arguments[0] + "`; see `ldproof --help`");

  Flags flags;
  if (chosen) chosen->declare(flags);
  for (const Flag& flag : flags) add_flag(*parser, flag);
  auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  Strings after_dashes(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  if (chosen && chosen->wraps_a_command) {
    chosen->wrapped = std::exchange(after_dashes, {});
    parser->footer("A command to run follows `--`.");
  }
  try {
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    bool lacks_dashes =
        chosen && chosen->wraps_a_command && chosen->wrapped.empty() && error.get_name() == "ExtrasError";
    throw InputError(std::string(error.what()) +
                     (lacks_dashes ? "; put `--` before the command to run" : "; see --help"));
  }
  for (const std::string& word : after_dashes) add_positional(flags, word);
  if (chosen) {
    guard_inputs(flags, chosen->wrapped);
    return chosen->run();
  }
  write_descriptor(STDERR_FILENO, app.help(), "standard error");
  return kBadInput;
}

}  // namespace

}  // namespace ldproof

int main(int argc, char** argv) {
  try {
    return ldproof::dispatch({argv + 1, argv + argc});
  } catch (const ldproof::InputError& error) {
    ldproof::complain(error.what());
  } catch (const std::bad_alloc&) {
    ldproof::complain("out of memory");
  } catch (const std::exception& error) {
    ldproof::complain(std::string("internal error, please report it: ") + error.what());
  }
  return ldproof::kBadInput;
}
