#include "imports/python_sources.h"

#include "base/path.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

bool is_name_part(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// Calls `visit` with the start of the line, for each whole-word occurrence. `text` starts and ends a line.
template <class Visit>
void for_each_use(std::string_view text, std::string_view word, Visit&& visit) {
  for (size_t at = 0; !word.empty() && (at = find_bytes(text, word, at + 1)) != text.npos;) {
    size_t start = text.rfind('\n', at) + 1;
    if (!is_name_part(text[at - 1]) && !is_name_part(text[at + word.size()]))
      visit(text.substr(start, at - start));
  }
}

void append_lines_with(std::string_view source, std::string_view part, std::string& out) {
  for (size_t at = 0; (at = find_bytes(source, part, at)) != source.npos;) {
    size_t start = source.rfind('\n', at) + 1;
    at = std::min(source.find('\n', at), source.size());
    out.append(source.substr(start, at - start)).append("\n");
  }
}

}  // namespace

std::string PythonSources::top_folder(const std::string& path) const {
  std::string start = dir_name(files_.real_entry(path));
  return top_folders_.get(start, [&] {
    std::string folder = start, site = site_folder_of(files_, folder);
    if (folder == site) return std::string();
    while (folder.size() > 1 &&
           (site.empty() ? files_.is_file(dir_name(folder) + "/__init__.py") : dir_name(folder) != site))
      folder = dir_name(folder);
    return folder;
  });
}

// Of the deeper modules, which can run to tens of megabytes, only the lines that import or name a library.
const std::string& PythonSources::text_of(const std::string& folder, bool shallow) const {
  return texts_.get(folder + (shallow ? "/." : ""), [&] {
    constexpr size_t kMostFolders = 5000;
    std::string text = "\n";
    Strings folders = {folder};
    for (size_t next = 0; next < folders.size() && next < kMostFolders && !folder.empty(); ++next) {
      for (const FolderEntry& entry : files_.list(folders[next])) {
        std::string path = join_path(folders[next], entry.name);
        if (entry.kind == FolderEntry::kFolder && !shallow &&
            !any_glob_matches("__pycache__ tests include", entry.name))
          folders.push_back(path);
        std::string source = entry.name.ends_with(".py") ? files_.read(path).value_or("") : "";
        if (!next) text.append(source).append("\n");
        for (std::string_view part : {"import", ".so"})
          if (next) append_lines_with(source, part, text);
      }
    }
    return text;
  });
}

bool PythonSources::mentions(const std::string& folder, std::string_view text, bool shallow) const {
  auto holds = [&](bool is_shallow) { return find_bytes(text_of(folder, is_shallow), text, 0) != text.npos; };
  return holds(true) || (!shallow && holds(false));
}

PythonSources::Import PythonSources::imports(const std::string& folder, std::string_view module) const {
  Import found = Import::kNever;
  for (bool shallow : {true, false}) {
    for_each_use(text_of(folder, shallow), module, [&](std::string_view lead) {
      if (lead.starts_with("import ") || lead.starts_with("from ")) found = Import::kAlways;
      if (!contains(lead, "#") &&
          (contains(lead, "import") || contains(lead, "from ") || lead.find_first_of("'\"") != lead.npos))
        found = std::max(found, Import::kGuarded);
    });
    if (found == Import::kAlways) break;
  }
  return found;
}

}  // namespace ldproof
