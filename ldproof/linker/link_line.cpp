#include "linker/link_line.h"

namespace ldproof {
namespace {

// Options whose value may be the next word, which must not be taken for an input.
constexpr std::string_view kOptionsWithValue =
    "A b c e F f G h I L l m O o P R T u Y y z Map Tbss Tdata Ttext Ttext-segment assert audit auxiliary "
    "build-id-link-dir call-graph-ordering-file compress-debug-sections dT default-script defsym depaudit "
    "dependency-file dynamic-linker dynamic-list entry error-limit exclude-libs export-dynamic-symbol "
    "export-dynamic-symbol-list filter fini format hash-style icf image-base init just-symbols library "
    "library-path mllvm oformat out-implib output plugin plugin-opt require-defined retain-symbols-file "
    "rpath rpath-link script section-ordering-file section-start soname sort-section symbol-ordering-file "
    "sysroot thread-count trace-symbol undefined unresolved-symbols version-script wrap orphan-handling "
    "threads pack-dyn-relocs Trodata-segment Tldata-segment hash-size spare-dynamic-tags "
    "error-handling-script ignore-unresolved-symbol undefined-glob keep-unique why-extract reproduce "
    "remap-inputs-file lto-partitions thinlto-jobs thinlto-cache-dir package-metadata target2 "
    "dynamic-list-file ";

bool takes_value(std::string_view option) {
  static const auto kOptions = words(kOptionsWithValue);
  return has(kOptions, option);
}

class LinkLineParser {
 public:
  LinkLine parse(const Strings& arguments) {
    for (size_t at = 0; at < arguments.size(); ++at) {
      std::string_view word = arguments[at];
      if (word.size() < 2 || word[0] != '-') {
        if (!is_raw_data_) add(LinkItem::kFile, word);
        continue;
      }
      bool is_long = word[1] == '-';
      std::string_view option = word.substr(is_long ? 2 : 1), name = option.substr(0, option.find('='));
      // gold's --threads is a switch.
      bool is_switch =
          option == "threads" && (at + 1 == arguments.size() || !parse_number(arguments[at + 1]));
      if (takes_value(option) && !is_switch) {
        if (++at < arguments.size()) set_value(option, arguments[at]);
      } else if (name.size() > 1 && name != option && takes_value(name)) {
        set_value(name, option.substr(name.size() + 1));
      } else if (!set_switch(option) && !is_long && contains("lLouemRT", option.substr(0, 1))) {
        set_value(option.substr(0, 1), option.substr(1));
      }
    }
    return std::move(line_);
  }

 private:
  void add(LinkItem::Kind kind, std::string_view name = {}) {
    line_.items.push_back({kind, std::string(name), state_, is_lazy_});
  }

  void set_value(std::string_view name, std::string_view value) {
    if (name == "l" || name == "library") add(LinkItem::kLibrary, value);
    if (name == "L" || name == "library-path") line_.search_folders.emplace_back(value);
    if (name == "o" || name == "output") line_.output = value;
    if (name == "m") line_.emulation = value;
    if (name == "sysroot" && value != "/") line_.sysroot = value;
    if (name == "wrap") line_.wrapped_symbols.emplace_back(value);
    if (name == "b" || name == "format") is_raw_data_ = value == "binary";
    if (name == "T" || name == "script") add(LinkItem::kScript, value);
    if (name == "u" || name == "undefined" || name == "require-defined" || name == "e" || name == "entry")
      line_.required_symbols.emplace_back(value);
    if (name == "rpath" || name == "rpath-link" || name == "R")
      for (std::string_view folder : words(value, ":")) line_.run_paths.emplace_back(folder);
  }

  bool set_switch(std::string_view name) {
    if (name == "as-needed" || name == "no-as-needed") {
      state_.as_needed = name == "as-needed";
    } else if (name == "whole-archive" || name == "no-whole-archive") {
      state_.whole_archive = name == "whole-archive";
    } else if (name == "Bstatic" || name == "static" || name == "dn" || name == "non_shared") {
      state_.static_only = true;
    } else if (name == "Bdynamic" || name == "dy" || name == "call_shared") {
      state_.static_only = false;
    } else if (name == "push-state") {
      saved_.push_back(state_);
    } else if (name == "pop-state" && !saved_.empty()) {
      state_ = saved_.back();
      saved_.pop_back();
    } else if (name == "start-group" || name == "(") {
      add(LinkItem::kStartGroup);
    } else if (name == "end-group" || name == ")") {
      add(LinkItem::kEndGroup);
    } else if (name == "start-lib" || name == "end-lib") {
      is_lazy_ = name == "start-lib";
    } else if (name == "r" || name == "i" || name == "relocatable" || name == "Ur") {
      line_.is_relocatable = true;
    } else if (name == "nostdlib") {
      line_.uses_default_folders = false;
    } else {
      // Long options written with one dash, which would otherwise read as -e with a value.
      return name.starts_with("export-") || name.starts_with("enable-") || name.starts_with("eh-frame-");
    }
    return true;
  }

  LinkLine line_;
  InputState state_;
  std::vector<InputState> saved_;
  bool is_lazy_ = false, is_raw_data_ = false;
};

std::vector<std::string_view> script_tokens(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n,;";
  std::vector<std::string_view> tokens;
  for (size_t at = 0; (at = text.find_first_not_of(kBlanks, at)) != text.npos;) {
    size_t end = at + 1;
    if (text.substr(at).starts_with("/*")) {
      end = std::min(text.find("*/", at + 2), text.size()) + 2;
    } else if (text[at] == '"') {
      end = std::min(text.find('"', at + 1), text.size()) + 1;
      tokens.push_back(text.substr(at + 1, end - at - 2));
    } else {
      if (!contains("(){}", text.substr(at, 1))) end = text.find_first_of(" \t\r\n,;(){}", at);
      tokens.push_back(text.substr(at, end - at));
    }
    at = end;
  }
  return tokens;
}

}  // namespace

std::string_view linker_name(Linker linker) {
  constexpr std::string_view kNames[] = {"GNU ld", "gold", "lld", "mold"};
  return kNames[static_cast<size_t>(linker)];
}

LinkLine parse_link_line(const Strings& arguments) { return LinkLineParser().parse(arguments); }

std::optional<LinkerScript> parse_linker_script(std::string_view text, const InputState& state) {
  if (text.find('\0') != text.npos) return std::nullopt;
  LinkerScript script;
  std::vector<std::string_view> tokens = script_tokens(text), open;
  for (size_t at = 0; at < tokens.size(); ++at) {
    std::string_view token = tokens[at];
    if (token == "(") {
      open.push_back(at ? tokens[at - 1] : "");
      if (open.back() == "GROUP") script.items.push_back({LinkItem::kStartGroup});
    } else if (token == ")" && !open.empty()) {
      if (open.back() == "GROUP") script.items.push_back({LinkItem::kEndGroup});
      open.pop_back();
    } else if (has(open, "SEARCH_DIR")) {
      script.search_folders.emplace_back(token);
    } else if ((has(open, "GROUP") || has(open, "INPUT")) && token != "AS_NEEDED") {
      bool is_library = token.starts_with("-l");
      script.items.push_back({is_library ? LinkItem::kLibrary : LinkItem::kFile,
                              std::string(token.substr(is_library ? 2 : 0)), state});
      script.items.back().state.as_needed |= has(open, "AS_NEEDED");
    }
  }
  // Every command of the language has brackets or an assignment. An empty file is an empty script.
  bool has_command = tokens.empty() || has(tokens, "(") || has(tokens, "{") || has(tokens, "=");
  return has_command ? std::optional(script) : std::nullopt;
}

}  // namespace ldproof
