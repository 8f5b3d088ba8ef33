#include "linker/link_command.h"

#include <utility>

#include "base/path.h"
#include "base/tools.h"

namespace ldproof {
namespace {

// Only these are ever run a second time: an unknown program might do anything with an added flag.
constexpr std::string_view kCompilerNames =
    "cc c++ CC *-cc *-c++ gcc g++ *-gcc *-g++ gcc-[0-9]* g++-[0-9]* *-gcc-[0-9]* *-g++-[0-9]* *clang "
    "*clang++ "
    "*clang-[0-9]* *clang++-[0-9]* *gfortran *gfortran-[0-9]* icx icpx hipcc mpicc mpicxx mpic++ mpiCC "
    "mpifort "
    "mpicc.* mpicxx.*";
constexpr std::string_view kLinkerNames = "ld ld.* *-ld *-ld.* gold *-gold mold";
constexpr std::string_view kSourcePatterns =
    "*.c *.cc *.cp *.cpp *.cxx *.c++ *.C *.CPP *.cu *.i *.ii *.s *.S *.f *.F *.f90 *.F90";

// Gives an input a word of its own, out of "-l name" or a -Wl, list, and returns that word's position.
std::optional<size_t> isolate_input(Strings& words, const std::string& input) {
  for (size_t at = 1; at < words.size(); ++at) {
    if (words[at] == input && words[at - 1] != "-o") {
      if (words[at - 1] == "-Xlinker") words.erase(words.begin() + --at);
      return at;
    }
    if (words[at] == "-l" && at + 1 < words.size() && "-l" + words[at + 1] == input) {
      words.erase(words.begin() + at);
      words[at] = input;
      return at;
    }
    size_t inside =
        words[at].starts_with("-Wl,") ? (words[at] + ",").find("," + input + ",") : std::string::npos;
    if (inside == std::string::npos) continue;
    std::string before = words[at].substr(0, inside),
                after = "-Wl" + words[at].substr(inside + 1 + input.size());
    words[at] = input;
    if (after != "-Wl") words.insert(words.begin() + at + 1, after);
    if (before != "-Wl") words.insert(words.begin() + at++, before);
    return at;
  }
  return std::nullopt;
}

// Sends the linker's own output options to `folder`. `awaited` carries an option over to its value.
std::string redirect_linker_option(std::string_view option, const std::string& folder, std::string& awaited) {
  if (!awaited.empty()) return join_path(folder, std::exchange(awaited, ""));
  std::string_view name = option.substr(0, option.find('='));
  bool is_output = name == "-o" || name == "--output";
  if (!is_output &&
      !any_glob_matches("-Map --Map --dependency-file --out-implib --why-extract --reproduce", name))
    return std::string(option);
  std::string file(is_output ? kTrialOutput : name.substr(name.find_first_not_of('-')));
  if (name != option) return std::string(name) + "=" + join_path(folder, file);
  awaited = file;
  return std::string(option);
}

}  // namespace

bool is_compiler_or_linker(std::string_view path) {
  std::string name = base_name(path);
  return name == "nvcc" || any_glob_matches(kCompilerNames, name) || any_glob_matches(kLinkerNames, name);
}

LinkCommand::LinkCommand(const Strings& command) : words_(expand_response_files(command)) {
  for (; tool_position_ < words_.size(); ++tool_position_) {
    const std::string& word = words_[tool_position_];
    std::string name = base_name(word);
    if (name == "mold" && tool_position_ + 1 < words_.size() &&
        words_[tool_position_ + 1].ends_with("-run")) {
      under_mold_ = true;
      ++tool_position_;
    } else if (!any_glob_matches("ccache sccache distcc icecc env", name) &&
               !(tool_position_ && contains(word, "="))) {
      tool_ = name == "nvcc"                           ? kNvcc
              : any_glob_matches(kCompilerNames, name) ? kCompiler
              : any_glob_matches(kLinkerNames, name)   ? kLinker
                                                       : kUnknown;
      break;
    }
  }
}

std::vector<size_t> LinkCommand::source_positions() const {
  std::vector<size_t> positions;
  for (size_t at = tool_position_ + 1; at < words_.size() && tool_ != kLinker; ++at)
    if (!words_[at].starts_with('-') && any_glob_matches(kSourcePatterns, base_name(words_[at])) &&
        !any_glob_matches("-o -include -MT -MQ -MF -Xlinker", words_[at - 1]))
      positions.push_back(at);
  return positions;
}

Strings LinkCommand::for_linker(const Strings& options) const {
  if (tool_ == kLinker) return options;
  if (tool_ == kNvcc) return {"-Xlinker", join(options, ",")};
  if (!contains(join(options, ""), ",")) return {"-Wl," + join(options, ",")};
  Strings passed;
  for (const std::string& option : options) passed.insert(passed.end(), {"-Xlinker", option});
  return passed;
}

Strings LinkCommand::appending(const Strings& added) const {
  Strings edited = words_;
  edited.insert(edited.end(), added.begin(), added.end());
  return edited;
}

Strings LinkCommand::replacing(const std::string& input, const Strings& replacement) const {
  Strings edited = words_;
  std::optional<size_t> at = isolate_input(edited, input);
  if (!at) return {};
  edited.insert(edited.erase(edited.begin() + *at), replacement.begin(), replacement.end());
  return edited;
}

Strings LinkCommand::moving_after(const std::string& input, const std::string& other) const {
  Strings edited = replacing(input, {});
  std::optional<size_t> at = isolate_input(edited, other);
  if (!at) return {};
  edited.insert(edited.begin() + *at + 1, input);
  return edited;
}

Strings LinkCommand::writing_into(const std::string& folder) const {
  Strings edited(words_.begin(), words_.begin() + tool_position_ + 1);
  std::string awaited;
  for (size_t at = tool_position_ + 1; at < words_.size(); ++at) {
    const std::string& word = words_[at];
    if (tool_ == kLinker || words_[at - 1] == "-Xlinker" || word.starts_with("-Wl,")) {
      Strings options = {word};
      if (word.starts_with("-Wl,") || tool_ == kNvcc) {
        auto pieces = split(word, ",");
        options = expand_response_files({pieces.begin(), pieces.end()});
      }
      for (std::string& option : options) option = redirect_linker_option(option, folder, awaited);
      edited.push_back(join(options, ","));
    } else if (any_glob_matches("-o --output --output-file -MF -MT -MQ -MJ -dumpdir --keep-dir -keep-dir",
                                word)) {
      ++at;
    } else if (!any_glob_matches(
                   "-MD -MMD -MP -MF?* -MT?* -MQ?* -Wp,-M* -save-temps* --save-temps* --output=* "
                   "--output-file=* --keep -keep -pipe",
                   word) &&
               !(tool_ == kCompiler && word.starts_with("-o"))) {
      edited.push_back(word);
    }
  }
  edited.insert(edited.end(), {"-o", join_path(folder, kTrialOutput)});
  return edited;
}

}  // namespace ldproof
