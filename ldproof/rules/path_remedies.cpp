// Fixes that change where the loader looks.
#include "rules/remedies.h"

namespace ldproof {
namespace {

Strings list_variable(const Case& c, const char* name, std::string_view separators) {
  std::string_view value = variable(c.process.launch().environment, name);
  auto pieces = value.empty() ? std::vector<std::string_view>() : split(value, separators);
  return {pieces.begin(), pieces.end()};
}

Remedy set_list(const Case& c, std::string text, const char* name, const Strings& elements,
                const std::string& intended = "") {
  std::optional<std::string> value;
  if (!elements.empty()) value = elements.size() == 1 && elements[0].empty() ? "." : join(elements, ":");
  std::string line =
      value ? fmt::format("export {}={}", name, shell_quote(*value)) : fmt::format("unset {}", name);
  Change change{.env = {{name, value}}, .intended = intended};
  // The user's own setting would not arrive, so the fix has no `env` for a machine to apply.
  if (!c.situation.has_users_environment)
    return {{text + ", where the environment of `" + c.name_of(0) + "` is set", line}, change};
  return {{std::move(text), line, change.env}, change};
}

}  // namespace

Remedy add_to_library_path(const Case& c, const std::string& folder, Place place) {
  Strings entries = list_variable(c, "LD_LIBRARY_PATH", ":;");
  std::erase(entries, folder);
  bool alone = entries.empty();
  entries.insert(place == Place::kFirst ? entries.begin() : entries.end(), folder);
  return set_list(
      c,
      fmt::format(fmt::runtime(place == Place::kLast || alone ? "add `{}` to LD_LIBRARY_PATH"
                                                              : "put `{}` first on LD_LIBRARY_PATH"),
                  folder),
      "LD_LIBRARY_PATH", entries);
}

Remedy remove_from_library_path(const Case& c, const std::string& entry) {
  Strings entries = list_variable(c, "LD_LIBRARY_PATH", ":;");
  // The same folder may be there under several spellings.
  std::erase_if(entries, [&](const std::string& other) {
    return other == entry ||
           c.machine.files.realpath(c.absolute(other)) == c.machine.files.realpath(c.absolute(entry));
  });
  return set_list(c,
                  entry.empty()
                      ? "remove the empty entry, which means the working directory, from LD_LIBRARY_PATH"
                      : fmt::format("remove `{}` from LD_LIBRARY_PATH", entry),
                  "LD_LIBRARY_PATH", entries);
}

Remedy preload(const Case& c, const std::string& path, const std::string& purpose) {
  Strings entries = list_variable(c, "LD_PRELOAD", " :");
  std::string file = c.machine.files.real_entry(path);
  entries.push_back(file);
  return set_list(c, fmt::format("preload `{}`, {}", file, purpose), "LD_PRELOAD", entries,
                  c.machine.files.realpath(path));
}

Remedy stop_preloading(const Case& c, const std::string& name) {
  Strings entries = list_variable(c, "LD_PRELOAD", " :");
  if (!std::erase(entries, name)) return advice(fmt::format("remove `{}` from /etc/ld.so.preload", name));
  std::erase(entries, "");
  return set_list(c, fmt::format("remove `{}` from LD_PRELOAD", name), "LD_PRELOAD", entries);
}

std::optional<Remedy> add_run_path(const Case& c, ObjectId id, const std::string& folder) {
  const Object& object = c.process[id];
  if (!object.elf || c.machine.packages.owner(object.lookup_path).package) return std::nullopt;
  std::string way = relative_path(folder, c.machine.files.realpath(object.origin));
  std::string entry = way == "." ? "$ORIGIN" : way.starts_with("../../../") ? folder : "$ORIGIN/" + way;
  // patchelf writes a DT_RUNPATH unless told otherwise, which would cancel every inherited RPATH.
  Strings line = {"patchelf", "--add-rpath", entry, object.realpath};
  if (!object.has_runpath()) line.insert(line.begin() + 1, "--force-rpath");
  return Remedy{{fmt::format("give `{}` that run path, when linking with {} or afterwards", c.name_of(id),
                             shell_quote("-Wl,-rpath," + entry)),
                 shell_line(line)},
                Change{.added_run_paths = {{object.realpath, entry}}}};
}

}  // namespace ldproof
