#include "packages/python_sources.h"

#include "base/path.h"
#include "packages/python_layout.h"

namespace ldproof {

std::string PythonSources::top_folder(const std::string& path) const {
  std::string folder = dir_name(files_.real_entry(path)), site = site_folder_of(files_, folder);
  if (folder == site) return "";
  while (folder.size() > 1 &&
         (site.empty() ? files_.is_file(dir_name(folder) + "/__init__.py") : dir_name(folder) != site))
    folder = dir_name(folder);
  return folder;
}

const std::string& PythonSources::text_of(const std::string& folder, bool shallow) const {
  return texts_.get(folder + (shallow ? "/." : ""), [&] {
    constexpr size_t kMostText = 12 << 20;
    std::string text = "\n";
    // Breadth first, so that the limit cuts off the deepest modules.
    Strings folders = {folder};
    for (size_t next = 0; next < folders.size() && text.size() < kMostText && !folder.empty(); ++next) {
      for (const FolderEntry& entry : files_.list(folders[next])) {
        std::string path = join_path(folders[next], entry.name);
        if (entry.name.ends_with(".py")) text += files_.read(path, kMostText).value_or("") + "\n";
        if (entry.kind == FolderEntry::kFolder && !shallow &&
            !any_glob_matches("__pycache__ tests include", entry.name))
          folders.push_back(path);
      }
    }
    return text;
  });
}

bool PythonSources::mentions(const std::string& folder, std::string_view text, bool shallow) const {
  return contains(text_of(folder, true), text) || (!shallow && contains(text_of(folder, false), text));
}

PythonSources::Import PythonSources::imports(const std::string& folder, std::string_view module) const {
  auto is_name_part = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; };
  Import found = Import::kNever;
  for (bool shallow : {true, false}) {
    std::string_view text = text_of(folder, shallow);
    for (size_t at = 0; !module.empty() && (at = text.find(module, at + 1)) != text.npos;) {
      if (is_name_part(text[at - 1]) || is_name_part(text[at + module.size()])) continue;
      size_t start = text.rfind('\n', at) + 1;
      std::string_view lead = text.substr(start, at - start);
      if (lead.starts_with("import ") || lead.starts_with("from ")) return Import::kAlways;
      if (!contains(lead, "#") &&
          (contains(lead, "import") || contains(lead, "from ") || lead.find_first_of("'\"") != lead.npos))
        found = Import::kGuarded;
    }
  }
  return found;
}

}  // namespace ldproof
