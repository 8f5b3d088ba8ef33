#include "system/apptainer.h"

#include <fmt/core.h>

#include <cctype>

#include "base/path.h"

namespace ldproof {
namespace {

constexpr std::string_view kScriptFolder = "/.singularity.d/env";

std::string_view take_variable_name(std::string_view& text) {
  size_t length = 0;
  while (length < text.size() &&
         (std::isalnum(static_cast<unsigned char>(text[length])) || text[length] == '_'))
    ++length;
  std::string_view name = text.substr(0, length);
  text.remove_prefix(length);
  return name;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Expands one shell word, with quotes, $NAME, ${NAME:-WORD} and ${NAME:+WORD}. Nullopt for anything more.
class WordExpander {
 public:
  WordExpander(std::string_view& text, const Environment& environment)
      : text_(text), environment_(environment) {}

  std::optional<std::string> expand_until(std::string_view ends, int depth = 0) {
    constexpr size_t kLongest = 128 << 10;
    std::string word;
    while (!text_.empty() && !contains(ends, text_.substr(0, 1))) {
      std::optional<std::string> piece = next_piece(ends == "\"", depth + 1);
      if (!piece || word.size() > kLongest) return std::nullopt;
      word += *piece;
    }
    return word;
  }

 private:
  std::optional<std::string> enclosed(std::string_view end, int depth) {
    std::optional<std::string> inner = expand_until(end, depth);
    if (!inner || !take_prefix(text_, end)) return std::nullopt;
    return inner;
  }

  std::optional<std::string> next_piece(bool is_quoted, int depth) {
    constexpr int kDeepest = 16;
    if (text_.starts_with('`') || depth > kDeepest) return std::nullopt;
    if (take_prefix(text_, "\"")) return enclosed("\"", depth);
    if (take_prefix(text_, "$")) return parameter(depth);
    size_t length = 1, closing = 0;
    if (!is_quoted && take_prefix(text_, "'")) {
      length = text_.find('\'');
      closing = 1;
    } else {
      take_prefix(text_, "\\");
    }
    if (length > text_.size()) return std::nullopt;
    std::string piece(text_.substr(0, length));
    text_.remove_prefix(length + closing);
    return piece;
  }

  std::optional<std::string> parameter(int depth) {
    bool has_braces = take_prefix(text_, "{");
    std::string_view name = take_variable_name(text_);
    if (name.empty()) return std::nullopt;
    std::string value(variable(environment_, name));
    if (!has_braces || take_prefix(text_, "}")) return value;
    bool is_set = take_prefix(text_, ":") ? !value.empty() : environment_.contains(name);
    bool is_default = take_prefix(text_, "-");
    if (!is_default && !take_prefix(text_, "+")) return std::nullopt;
    std::optional<std::string> other = enclosed("}", depth);
    if (!other || is_set != is_default) return other;
    return value;
  }

  std::string_view& text_;
  const Environment& environment_;
};

// Returns whether the whole line was understood.
bool apply_assignments(std::string_view line, Environment& environment) {
  while (!(line = trim(line)).empty() && !line.starts_with('#')) {
    if (take_prefix(line, ";")) continue;
    if (take_prefix(line, "unset ")) {
      for (std::string_view name : words(line)) environment.erase(std::string(name));
      return true;
    }
    bool is_export = take_prefix(line, "export ");
    line = trim(line);
    std::string name(take_variable_name(line));
    if (is_export && !name.empty() && !line.starts_with('=')) continue;
    if (name.empty() || !take_prefix(line, "=")) return false;
    std::optional<std::string> value = WordExpander(line, environment).expand_until(" \t;");
    if (!value) return false;
    environment[name] = *value;
  }
  return true;
}

void apply_script(const std::string& path, std::string text, Environment& environment, Strings& unread) {
  for (size_t at = 0; (at = text.find("\\\n", at)) != text.npos;) text.erase(at, 2);
  int depth = 0;
  for (std::string_view line : words(text, "\n")) {
    auto pieces = words(line, " \t;");
    if (pieces.empty() || pieces[0].starts_with('#')) continue;
    bool is_conditional = depth > 0;
    for (std::string_view word : pieces) {
      if (any_glob_matches("if case for while until { *(){", word)) ++depth;
      if (any_glob_matches("fi esac done }", word)) --depth;
    }
    if (!is_conditional && apply_assignments(line, environment)) continue;
    if (contains(line, "LD_") || has(pieces, "source") || has(pieces, ".") || has(pieces, "activate"))
      add_unique(unread,
                 fmt::format("`{}` may set the loader's variables in a way that takes a shell to work out; "
                             "give them with --env",
                             path));
  }
}

}  // namespace

bool is_apptainer_sandbox(const FileSystem& files) { return files.is_folder(kScriptFolder); }

Strings apply_apptainer_variables(const FileSystem& files, Environment& environment) {
  // Apptainer passes the host's variables on, but for these two.
  environment.erase("LD_LIBRARY_PATH");
  environment["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  Strings unread;
  for (const FolderEntry& entry : files.list(kScriptFolder)) {
    // Its own scripts serve its apps and its options, and add the one folder below.
    if (!entry.name.ends_with(".sh") ||
        any_glob_matches("94-appsbase.sh 95-apps.sh 99-base.sh 99-runtimevars.sh", entry.name))
      continue;
    std::string path = join_path(kScriptFolder, entry.name);
    if (std::optional<std::string> text = files.read(path, 1 << 20)) {
      apply_script(path, decode_lines(*text), environment, unread);
    } else {
      unread.push_back(fmt::format("`{}` could not be read, so the image's variables may be others", path));
    }
  }
  std::string& folders = environment["LD_LIBRARY_PATH"];
  folders += folders.empty() ? "/.singularity.d/libs" : ":/.singularity.d/libs";
  return unread;
}

}  // namespace ldproof
