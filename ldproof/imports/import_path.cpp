// CPython: Modules/getpath.py, then Lib/site.py.
#include "imports/import_path.h"

#include <filesystem>

#include "base/path.h"
#include "imports/python_layout.h"
#include "imports/python_source.h"

namespace ldproof {
namespace {

struct Virtualenv {
  std::string prefix, home;
  bool includes_system_site = true;
};

std::optional<Virtualenv> virtualenv_of(const FileSystem& files, const std::string& executable) {
  std::string bin = dir_name(executable);
  for (const std::string& folder : {bin, dir_name(bin)}) {
    std::optional<std::string> text = files.read(join_path(folder, "pyvenv.cfg"));
    if (!text) continue;
    Virtualenv found{dir_name(bin)};
    std::string settings = decode_lines(*text);
    for (std::string_view line : words(settings, "\n")) {
      size_t equals = line.find('=');
      if (equals == line.npos) continue;
      std::string key = lower_case(trim(line.substr(0, equals)));
      std::string_view value = trim(line.substr(equals + 1));
      if (key == "home") found.home = value;
      if (key == "include-system-site-packages") found.includes_system_site = lower_case(value) == "true";
    }
    return found;
  }
  return std::nullopt;
}

class PathBuilder {
 public:
  PathBuilder(const FileSystem& files, const Interpreter& interpreter, const Environment& environment)
      : files_(files),
        interpreter_(interpreter),
        environment_(environment),
        library_(interpreter.library_folder()),
        virtualenv_(virtualenv_of(files, normal(interpreter.path))) {
    find_base();
    std::string site = files.read(standard_library() + "/site.py").value_or("");
    is_debians_ = contains(site, "\"dist-packages\"");
    is_fedoras_ = contains(site, "RPM_BUILD_ROOT");
  }

  ImportPath build() {
    if (std::string_view listed = variable(environment_, "PYTHONPATH"); !listed.empty())
      for (std::string_view folder : split(listed, ":")) add_listed_folder(std::string(folder));
    if (!base_.empty()) {
      std::string zip = library_;
      std::erase(zip, '.');
      for (const std::string& entry : {join_path(base_, lib_ + "/" + zip + ".zip"), standard_library(),
                                       standard_library() + "/lib-dynload"})
        add_unique(path_.folders, normal(entry));
    }
    if (virtualenv_) add_sites_of(virtualenv_->prefix, true);
    if (virtualenv_ && !virtualenv_->includes_system_site) return std::move(path_);
    add_user_site();
    if (is_fedoras_ && !virtualenv_) add_sites_of("/usr/local", true);
    if (!base_.empty()) add_sites_of(base_, !virtualenv_);
    return std::move(path_);
  }

 private:
  // As os.path.abspath does it, without a look at links.
  std::string normal(const std::string& path) const {
    std::string text = std::filesystem::path(files_.absolute(path)).lexically_normal();
    if (text.size() > 1 && text.ends_with('/')) text.pop_back();
    return text;
  }

  std::string standard_library() const { return join_path(base_, lib_ + "/" + library_); }

  bool find_library_in(const std::string& prefix) {
    for (const char* lib : {"lib", "lib64"}) {
      std::string landmark = join_path(prefix, lib) + "/" + library_ + "/os.py";
      if (!files_.is_file(landmark) && !files_.is_file(landmark + "c")) continue;
      base_ = prefix;
      lib_ = lib;
      return true;
    }
    return false;
  }

  void find_base() {
    if (std::string_view home = variable(environment_, "PYTHONHOME"); !home.empty()) {
      base_ = home.substr(0, home.find(':'));
      find_library_in(base_);
      return;
    }
    Strings starts = {dir_name(files_.realpath(interpreter_.path))};
    if (virtualenv_ && !virtualenv_->home.empty()) starts.insert(starts.begin(), virtualenv_->home);
    for (const std::string& start : starts)
      for (std::string folder = start; folder.size() > 1; folder = dir_name(folder))
        if (find_library_in(folder)) return;
    // The prefix that was compiled in is not read; this is where it nearly always points.
    if (!virtualenv_) base_ = dir_name(starts.back());
  }

  void add_listed_folder(const std::string& folder) {
    add_unique(path_.folders, normal(folder));
    if (files_.is_folder(normal(folder))) add_unique(path_.sites, files_.realpath(normal(folder)));
  }

  void add_user_site() {
    std::string_view off = variable(environment_, "PYTHONNOUSERSITE");
    if (!off.empty() && parse_number(off) != 0U) return;
    std::string base(variable(environment_, "PYTHONUSERBASE"));
    if (base.empty() && environment_.contains("HOME"))
      base = join_path(variable(environment_, "HOME"), ".local");
    if (!base.empty()) add_site(base + "/lib/" + library_ + "/site-packages", false);
  }

  void add_sites_of(const std::string& prefix, bool is_own) {
    if (is_debians_) {
      if (virtualenv_) add_site(prefix + "/lib/" + library_ + "/site-packages", is_own);
      for (const std::string& folder :
           {"local/lib/" + library_, std::string("lib/python3"), "lib/" + library_})
        add_site(join_path(prefix, folder) + "/dist-packages", is_own);
      return;
    }
    for (const std::string& lib : {lib_, std::string("lib")})
      add_site(join_path(prefix, lib) + "/" + library_ + "/site-packages", is_own);
  }

  void add_site(const std::string& folder, bool is_own) {
    if (!files_.is_folder(folder)) return;
    add_listed_folder(folder);
    for (const FolderEntry& entry : files_.list(folder))
      if (entry.name.ends_with(".pth") && !entry.name.starts_with('.')) read_pth(folder, entry.name, is_own);
  }

  void read_pth(const std::string& site, const std::string& name, bool is_own) {
    std::string text = decode_text(files_.read(join_path(site, name)).value_or(""));
    for (std::string_view line : words(text, "\r\n")) {
      if (line.starts_with('#') || trim(line).empty()) continue;
      if (line.starts_with("import ") || line.starts_with("import\t")) {
        for (const ImportStatement& finder : scan_python_source(line).imports)
          read_finder(join_path(site, finder.module + ".py"));
        continue;
      }
      std::string entry = normal(join_path(site, line.substr(0, line.find_last_not_of(" \t") + 1)));
      // conda-forge's site.py takes the lines of this one file on trust.
      bool may_be_absent = name == "conda-site.pth" && compare_versions(interpreter_.version, "3.15") >= 0;
      if ((files_.status(entry).error && !may_be_absent) || !add_unique(path_.folders, entry)) continue;
      if (is_own && files_.is_folder(entry)) path_.editable_folders.push_back(files_.realpath(entry));
    }
  }

  // The finders that setuptools, hatchling and scikit-build-core write all hold a module's name and then its
  // path.
  void read_finder(const std::string& file) {
    Strings literals = scan_python_source(files_.read(file).value_or("")).literals;
    for (size_t i = 1; i < literals.size(); ++i) {
      const std::string& name = literals[i - 1];
      std::string place = literals[i];
      if (!place.starts_with('/') || name.empty() || name.find_first_of("/ ") != name.npos) continue;
      if (base_name(place) == "__init__.py") place = dir_name(place);
      if (!files_.status(place).error) path_.mapped.try_emplace(name, place);
    }
  }

  const FileSystem& files_;
  const Interpreter& interpreter_;
  const Environment& environment_;
  std::string library_;
  std::optional<Virtualenv> virtualenv_;
  std::string base_, lib_ = "lib";
  bool is_debians_ = false, is_fedoras_ = false;
  ImportPath path_;
};

}  // namespace

std::string ImportPath::find_package(const FileSystem& files, const std::string& name) const {
  // A folder without __init__.py counts only if nothing better comes later.
  for (const std::string& folder : folders)
    if (files.is_file(join_path(folder, name) + "/__init__.py")) return join_path(folder, name);
  if (auto place = mapped.find(name); place != mapped.end()) return place->second;
  for (const std::string& folder : folders)
    if (files.is_folder(join_path(folder, name))) return join_path(folder, name);
  return "";
}

ImportPath import_path_of(const FileSystem& files, const Interpreter& interpreter,
                          const Environment& environment) {
  if (!interpreter.version.empty()) return PathBuilder(files, interpreter, environment).build();
  Strings sites = site_folders(files, dir_name(dir_name(files.real_entry(interpreter.path))));
  return {sites, sites};
}

ImportPath import_path_at(const System& system, const std::string& place, const Environment& environment) {
  const FileSystem& files = system.files;
  std::string python;
  if (!place.empty() && !files.is_folder(place)) python = system.find_program(place, environment);
  for (const char* name : {"python3", "python"}) {
    if (place.empty() && python.empty()) python = system.find_program(name, environment);
    if (files.is_folder(place) && !files.is_file(python)) python = place + "/bin/" + name;
  }
  if (files.is_file(python)) return import_path_of(files, read_interpreter(system, python), environment);
  Strings sites = files.is_folder(place) ? site_folders(files, files.realpath(place)) : Strings();
  return {sites, sites};
}

}  // namespace ldproof
