#include "imports/import_graph.h"

#include "base/path.h"
#include "imports/python_layout.h"
#include "system/folder_walk.h"

namespace ldproof {
namespace {

std::string module_stem(const std::string& file) {
  std::string name = base_name(file);
  name.erase(std::min(name.find('.'), name.size()));
  return name == "__init__" ? dir_name(file) : join_path(dir_name(file), name);
}

void rely_on(std::map<std::string, Reliance>& modules, const std::string& stem, Reliance reliance) {
  Reliance& known = modules[stem];
  known = std::max(known, reliance);
}

}  // namespace

const std::string& ImportGraph::top_folder(const std::string& path) const {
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

const ImportGraph::Module& ImportGraph::module_at(const std::string& top, const std::string& stem) const {
  return modules_.get(stem, [&] {
    Module module;
    std::string file = files_.is_folder(stem) ? stem + "/__init__.py" : stem + ".py";
    PythonSource source = scan_python_source(files_.read(file).value_or(""));
    for (const ImportStatement& statement : source.imports) {
      auto parts = words(statement.module, ".");
      if (statement.reliance == Reliance::kNone || (!statement.level && parts.empty())) continue;
      if (!statement.level && parts[0] != base_name(top)) {
        add_unique(module.outer, std::string(parts[0]));
        continue;
      }
      std::string place = statement.level ? file : dir_name(top);
      for (size_t up = 0; up < statement.level; ++up) place = dir_name(place);
      // Importing a.b.c runs a and a.b too.
      for (std::string_view part : parts)
        rely_on(module.inner, place = join_path(place, part), statement.reliance);
      if (files_.is_folder(place))
        for (const std::string& name : statement.names)
          rely_on(module.inner, join_path(place, name), statement.reliance);
    }
    for (const std::string& literal : source.literals)
      if ((contains(literal, ".so") || literal.starts_with("lib")) && !contains(literal, " "))
        module.libraries += literal + "\n";
    return module;
  });
}

// A module is needed as surely as the weakest step on the best way to it.
void ImportGraph::follow(const std::string& top, const std::string& stem, Reliance reliance, Reliance weakest,
                         Reliances& reached) const {
  std::vector<std::pair<std::string, Reliance>> pending = {{stem, reliance}};
  while (!pending.empty()) {
    auto [next, strength] = std::move(pending.back());
    pending.pop_back();
    if (strength < weakest || (next != top && !is_under(next, top)) || reached[next] >= strength) continue;
    reached[next] = strength;
    for (const auto& [inner, step] : module_at(top, next).inner)
      pending.emplace_back(inner, std::min(strength, step));
  }
}

const ImportGraph::WholePackage& ImportGraph::whole(const std::string& top) const {
  return packages_.get(top, [&] {
    constexpr size_t kMostFolders = 5000;
    auto has_sources = [](const std::string&, const std::string& name) {
      return !any_glob_matches("__pycache__ test tests include *.*", name);
    };
    WholePackage package;
    Strings stems;
    std::set<std::string> imported;
    for (const std::string& folder :
         walk_folders(files_, {top}, {.enters = has_sources, .most_folders = kMostFolders}).folders)
      for (const FolderEntry& entry : files_.list(folder))
        if (entry.name.ends_with(".py")) stems.push_back(module_stem(join_path(folder, entry.name)));
    for (const std::string& stem : stems) {
      const Module& module = module_at(top, stem);
      package.outer.insert(module.outer.begin(), module.outer.end());
      package.libraries += module.libraries;
      for (const auto& [inner, reliance] : module.inner)
        if (inner != stem && !is_under(stem, inner)) imported.insert(inner);
    }
    // What the package does not import itself is there for its users to import.
    follow(top, top, Reliance::kAtImport, Reliance::kGuarded, package.modules);
    for (const std::string& stem : stems)
      if (!imported.contains(stem) && !package.modules.contains(stem))
        follow(top, stem, Reliance::kOnDemand, Reliance::kGuarded, package.modules);
    return package;
  });
}

Reliance ImportGraph::reliance_on(const std::string& module) const {
  const std::string& top = top_folder(module);
  std::string stem = module_stem(files_.real_entry(module));
  if (top.empty()) return Reliance::kAtImport;
  // This reads a small part of a large package.
  const Reliances& at_import = at_import_.get(top, [&] {
    Reliances reached;
    follow(top, top, Reliance::kAtImport, Reliance::kAtImport, reached);
    return reached;
  });
  if (at_import.contains(stem)) return Reliance::kAtImport;
  const Reliances& all = whole(top).modules;
  auto found = all.find(stem);
  return found == all.end() ? Reliance::kNone : found->second;
}

bool ImportGraph::imports(const std::string& top, const std::string& name) const {
  return !top.empty() && (has(module_at(top, top).outer, name) || whole(top).outer.contains(name));
}

bool ImportGraph::mentions_at_top(const std::string& top, std::string_view text) const {
  const std::string& sources = top_texts_.get(top, [&] {
    std::string all;
    for (const FolderEntry& entry : files_.list(top))
      if (entry.name.ends_with(".py")) all += files_.read(join_path(top, entry.name)).value_or("");
    return all;
  });
  return find_bytes(sources, text, 0) != sources.npos;
}

bool ImportGraph::names_library(const std::string& top, std::string_view name) const {
  return !top.empty() && (mentions_at_top(top, name) || contains(whole(top).libraries, name));
}

}  // namespace ldproof
