#include "report/stack.h"

#include <fmt/core.h>

#include "base/path.h"
#include "base/sha256.h"

namespace ldproof {
namespace {

// These differ between the ranks of a healthy job by design.
bool is_per_rank(std::string_view name) {
  return name == "CUDA_VISIBLE_DEVICES" || name == "NCCL_HOSTID" || name == "NCCL_DEBUG_FILE";
}

// Takes out of both lists each pair that fits.
void pair_off(Libraries& expected, Libraries& found, auto&& fits) {
  std::erase_if(expected, [&](const SharedLibrary& one) {
    auto other =
        std::find_if(found.begin(), found.end(), [&](const SharedLibrary& two) { return fits(one, two); });
    if (other == found.end()) return false;
    found.erase(other);
    return true;
  });
}

bool holds_same_bytes(const Stack& stack, const Library& library) {
  auto named = stack.libraries.find(library.key);
  return named != stack.libraries.end() &&
         std::any_of(named->second.begin(), named->second.end(), [&](const SharedLibrary& other) {
           return compare_bytes(library, *other) == Likeness::kSame;
         });
}

Libraries not_in(const Stack& stack, const Stack& other) {
  Libraries rest;
  for (const auto& [key, copies] : stack.libraries)
    std::copy_if(copies.begin(), copies.end(), std::back_inserter(rest),
                 [&](const SharedLibrary& library) { return !holds_same_bytes(other, *library); });
  return rest;
}

// libz.so.1 and libz.so.2, or the libgomp-a34b3233.so.1 of two wheels.
std::string_view unhashed_stem(const Library& library) {
  std::string_view stem = LibraryName(library.key).stem;
  return glob_matches("*-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]", stem)
             ? stem.substr(0, stem.rfind('-'))
             : stem;
}

}  // namespace

Library library_of(const ObjectReport& object) {
  Library library{
      .key = object.soname.empty() ? base_name(object.realpath) : object.soname,
      .path = object.path,
      .realpath = object.realpath,
      .build_id = object.build_id,
      // Packaging rewrites and strips files, so a build ID is not weighed against a record.
      .hash = object.sha256.empty() && object.build_id.empty() ? object.recorded_sha256 : object.sha256,
      .size = object.size,
      .found_by = object.found_by,
      .found_through = object.found_through,
      .requested_by = object.requested_by};
  if (object.component)
    library.component = object.component->name, library.version = object.component->version;
  if (object.package) {
    library.package = object.package->name + " " + object.package->version;
    library.package_manager = object.package->manager;
  }
  for (const ComponentReport& part : object.embedded) library.embedded.emplace_back(part.name, part.version);
  return library;
}

std::string Library::identity() const {
  return build_id + "/" + hash + "/" + std::to_string(size) + "/" + version;
}

std::string Library::title() const {
  if (component.empty()) return key;
  return std::string(trim((component == "nccl" ? "NCCL" : component) + " " + version));
}

std::string Library::mark() const {
  constexpr size_t kShown = 12;
  Strings parts;
  if (!version.empty() || !package.empty()) parts.push_back(version.empty() ? package : version);
  if (!build_id.empty()) parts.push_back("build ID " + build_id.substr(0, kShown));
  if (!hash.empty()) parts.push_back("SHA-256 " + hash.substr(0, kShown));
  if (size) parts.push_back(counted(size, "byte"));
  return parts.empty() ? "unknown bytes" : join(parts, ", ");
}

Likeness compare_bytes(const Library& a, const Library& b) {
  auto by = [](const std::string& one, const std::string& two) {
    return one == two ? Likeness::kSame : Likeness::kDifferent;
  };
  if (a.size && b.size && a.size != b.size) return Likeness::kDifferent;
  if (!a.build_id.empty() && !b.build_id.empty() && a.build_id != b.build_id) return Likeness::kDifferent;
  if (!a.hash.empty() && !b.hash.empty()) return by(a.hash, b.hash);
  if (!a.version.empty() && !b.version.empty() && !a.version.starts_with(b.version) &&
      !b.version.starts_with(a.version))
    return Likeness::kDifferent;
  if (!a.build_id.empty() && !b.build_id.empty()) return Likeness::kSame;
  return a.size && b.size && a.build_id != b.build_id ? Likeness::kDifferent : Likeness::kUnknown;
}

void Stack::add(const ObjectReport& object) {
  auto library = std::make_shared<const Library>(library_of(object));
  Libraries& copies = libraries[library->key];
  if (std::ranges::none_of(
          copies, [&](const SharedLibrary& known) { return known->identity() == library->identity(); }))
    copies.push_back(std::move(library));
}

void Stack::add(const ProcessReport& process, bool has_failed) {
  observed |= process.observed;
  for (const ObjectReport& object : process.objects) add(object);
  if (has_failed)
    for (const ObjectReport& object : process.rolled_back) add(object);
  // Of a wrapper script and the job that it starts, the job comes last.
  for (const auto& [name, value] : process.environment)
    if (!is_per_rank(name)) settings[name] = value;
}

std::string Stack::digest() const {
  std::string text = command + (observed ? "+" : "-");
  for (const auto& [key, copies] : libraries)
    for (const SharedLibrary& library : copies)
      text.append(key).append(1, '\0').append(library->identity()).append(library->found_by).append(1, '\0');
  for (const auto& [name, value] : settings) text.append(name).append(1, '\0').append(value).append(1, '\0');
  return sha256(*MappedFile::from_memory(std::move(text), ""));
}

Stack empty_stack_of(const Report& report) {
  Stack stack{.command = report.command};
  if (report.driver) stack.settings["kernel driver"] = report.driver->version;
  return stack;
}

Stack stack_of(const Report& report) {
  Stack stack = empty_stack_of(report);
  bool has_failed = report.command_status().value_or(0);
  for (const ProcessReport& process : report.processes) stack.add(process, has_failed);
  return stack;
}

Stack stack_to_compare(const Report& report, const Stack& other) {
  Stack stack = stack_of(report);
  if (stack.observed || !other.observed || report.processes.size() < 2) return stack;
  std::set<std::string_view> observed_files;
  for (const auto& [key, copies] : other.libraries)
    for (const SharedLibrary& library : copies) observed_files.insert(library->realpath);
  // Many packages have a module of one name, so the name decides only in a tree that has moved.
  auto has_observed_target = [&](const ProcessReport& process) {
    return std::ranges::any_of(process.objects, [&](const ObjectReport& object) {
      return object.path == process.target && observed_files.contains(object.realpath);
    });
  };
  auto has_namesake = [&](const ProcessReport& process) {
    const ObjectReport* target = process.object(process.target);
    return target && other.libraries.contains(library_of(*target).key);
  };
  bool has_moved = std::ranges::none_of(report.processes, has_observed_target);
  stack.libraries.clear();
  for (const ProcessReport& process : report.processes) {
    bool is_in_use = !process.unused && (has_moved ? has_namesake(process) : has_observed_target(process));
    for (const ObjectReport& object : process.objects)
      if (is_in_use || observed_files.contains(object.realpath) || object.found_by == "preload")
        stack.add(object);
  }
  return stack;
}

uint32_t StackPool::place_of(const SharedLibrary& library) {
  size_t hash = library->size;
  for (const std::string* part : {&library->path, &library->build_id, &library->hash, &library->requested_by})
    hash = hash * 31 + std::hash<std::string>()(*part);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry)
    if (*libraries_[entry->second] == *library) return entry->second;
  libraries_.push_back(library);
  return by_hash_.emplace(hash, libraries_.size() - 1)->second;
}

size_t StackPool::add(const std::string& digest, const Stack& stack) {
  auto [place, is_new] = places_.try_emplace(digest, stacks_.size());
  if (!is_new) return place->second;
  PackedStack packed{{}, &*settings_.insert(stack.settings).first, stack.command, stack.observed};
  packed.libraries.reserve(stack.libraries.size());
  for (const auto& [key, copies] : stack.libraries)
    for (const SharedLibrary& library : copies) packed.libraries.push_back(place_of(library));
  stacks_.push_back(std::move(packed));
  return place->second;
}

Stack StackPool::operator[](size_t place) const {
  const PackedStack& packed = stacks_[place];
  Stack stack{{}, *packed.settings, packed.command, packed.observed};
  for (uint32_t one : packed.libraries)
    stack.libraries.try_emplace(stack.libraries.end(), libraries_[one]->key)
        ->second.push_back(libraries_[one]);
  return stack;
}

std::vector<LibraryChange> compare_stacks(const Stack& expected, const Stack& found) {
  Libraries gone = not_in(expected, found), come = not_in(found, expected);
  std::vector<LibraryChange> changes;
  // A file without a SONAME may have been renamed.
  pair_off(gone, come, [](const auto& a, const auto& b) { return compare_bytes(*a, *b) == Likeness::kSame; });
  auto pair_as_changed = [&](auto&& fits) {
    pair_off(gone, come, [&](const SharedLibrary& a, const SharedLibrary& b) {
      if (fits(*a, *b)) changes.push_back({a, b, compare_bytes(*a, *b) == Likeness::kDifferent});
      return fits(*a, *b);
    });
  };
  pair_as_changed(
      [](const Library& a, const Library& b) { return a.key == b.key && a.realpath == b.realpath; });
  pair_as_changed([](const Library& a, const Library& b) { return a.key == b.key; });
  pair_as_changed([](const Library& a, const Library& b) { return unhashed_stem(a) == unhashed_stem(b); });
  for (const SharedLibrary& library : come)
    changes.push_back({nullptr, library, true, expected.libraries.contains(library->key)});
  for (const SharedLibrary& library : gone)
    changes.push_back({library, nullptr, true, found.libraries.contains(library->key)});
  auto weight = [](const LibraryChange& change) {
    const Library& library = change.subject();
    return std::tuple(change.expected && change.found, library.component == "nccl",
                      !library.component.empty(), library.found_by == "preload");
  };
  std::stable_sort(changes.begin(), changes.end(),
                   [&](const auto& a, const auto& b) { return weight(a) > weight(b); });
  return changes;
}

}  // namespace ldproof
