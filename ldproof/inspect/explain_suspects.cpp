#include "inspect/explain_suspects.h"

#include "base/path.h"
#include "imports/import_path.h"
#include "imports/python_layout.h"
#include "system/folder_walk.h"

namespace ldproof {
namespace {

constexpr size_t kMostSuspects = 48;

// Nearest first, since a module imports its neighbours.
void add_libraries_under(const FileSystem& files, const std::string& top, size_t depth, Strings& found) {
  constexpr size_t kMostFolders = 2000;
  for (const std::string& folder :
       walk_folders(files, {top}, {.depth = depth, .most_folders = kMostFolders}).folders)
    for (const FolderEntry& entry : files.list(folder))
      if (entry.kind != FolderEntry::kFolder && LibraryName(entry.name).is_library &&
          found.size() < kMostSuspects)
        add_unique(found, join_path(folder, entry.name));
}

void add_libraries_of_frames(const FileSystem& files, const Symptom& symptom, Strings& found) {
  for (auto frame = symptom.frames.rbegin(); frame != symptom.frames.rend(); ++frame) {
    if (!files.is_file(*frame)) continue;
    std::string folder = dir_name(files.real_entry(*frame)), site = site_folder_of(files, folder);
    // An operator's namespace is its package's name; the framework's frames only report its absence.
    if (size_t colons = symptom.name.find("::");
        symptom.kind == Symptom::kCauseHidden && colons != std::string::npos &&
        !contains(folder + "/", "/" + symptom.name.substr(0, colons) + "/"))
      continue;
    if (site.empty() && files.is_file(join_path(folder, "os.py"))) continue;  // Python's own library
    add_libraries_under(files, folder, folder == site ? 0 : 1, found);
    if (is_under(folder, site) && !site.empty())
      add_libraries_under(files, folder.substr(0, folder.find('/', site.size() + 1)), 4, found);
  }
}

// The files that would be the module `pkg._C`, whatever their interpreter tag.
Strings files_of_module(const Machine& machine, const CheckRequest& request, const Symptom& symptom) {
  const FileSystem& files = machine.files;
  std::string relative = symptom.name,
              python = request.python.empty() ? interpreter_in_log(machine, symptom) : request.python;
  std::replace(relative.begin(), relative.end(), '.', '/');
  Strings bases = python.empty() ? Strings()
                                 : import_path_at(machine.system, python, request.environment).folders,
          found;
  if (symptom.frames.empty()) bases.push_back(files.working_directory());
  for (const std::string& frame : symptom.frames)
    for (std::string folder = files.is_file(frame) ? files.real_entry(frame) : "/"; folder != "/";)
      add_unique(bases, folder = dir_name(folder));
  for (const std::string& base : bases) {
    std::string folder = dir_name(join_path(base, relative));
    for (const FolderEntry& entry : files.list(folder))
      if (entry.name.ends_with(".so") && ModuleName(entry.name).module == base_name(relative))
        add_unique(found, join_path(folder, entry.name));
  }
  return found;
}

}  // namespace

Strings suspects_of(const Machine& machine, const CheckRequest& request, const Symptom& symptom) {
  if (symptom.kind == Symptom::kModuleAbsent || symptom.kind == Symptom::kInitAbsent)
    return files_of_module(machine, request, symptom);
  Strings found;
  if (!symptom.program.empty())
    found.push_back(machine.system.find_program(symptom.program, request.environment));
  if (contains(symptom.object, "/")) add_unique(found, symptom.object);
  // A traceback's neighbours are only guesses, and a path that is not here shows that the log is from
  // elsewhere.
  if (symptom.program.empty() && (found.empty() || machine.files.is_file(symptom.object)))
    add_libraries_of_frames(machine.files, symptom, found);
  std::erase_if(found, [&](const std::string& path) { return path.empty() || !machine.files.is_file(path); });
  return found;
}

std::string interpreter_in_log(const Machine& machine, const Symptom& symptom) {
  for (auto frame = symptom.frames.rbegin(); frame != symptom.frames.rend(); ++frame)
    if (machine.files.is_file(*frame) &&
        !site_folder_of(machine.files, dir_name(machine.files.real_entry(*frame))).empty())
      if (std::string python = interpreter_for(machine.files, *frame); !python.empty()) return python;
  return "";
}

}  // namespace ldproof
