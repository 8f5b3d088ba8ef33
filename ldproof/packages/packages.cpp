#include "packages/packages.h"

#include "base/path.h"
#include "imports/import_path.h"
#include "imports/python_layout.h"

namespace ldproof {

constexpr decltype(&read_dpkg_database) kSystemDatabases[] = {read_dpkg_database, read_distroless_database,
                                                              read_rpm_database, read_apk_database};

bool may_be_native(std::string_view path) {
  if (path.ends_with(".py") || path.ends_with(".pyc") || path.ends_with(".h")) return false;
  std::string_view name = path.substr(path.rfind('/') + 1);
  if (contains(name, ".so") || contains(path, "bin/") || contains(path, "libexec/")) return true;
  if (name.ends_with(".a") || name.ends_with(".o") || name.ends_with(".node")) return true;
  return !contains(name, ".") && !contains(path, "share/") && !contains(path, "include/");
}

Strings header_values(std::string_view text, std::string_view field) {
  Strings values;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    if (line.empty() || line == "\r") break;
    if (line.starts_with(field) && line.substr(field.size()).starts_with(':'))
      values.emplace_back(trim(line.substr(field.size() + 1)));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return values;
}

const std::vector<const Claim*>& Database::libraries_with_stem(std::string_view stem) const {
  static const Claims kNone;
  const auto& index = by_stem_.get([&] {
    std::unordered_map<std::string_view, Claims> by_stem;
    for (const Claim& claim : libraries()) by_stem[LibraryName(claim.path).stem].push_back(&claim);
    return by_stem;
  });
  auto found = index.find(stem);
  return found == index.end() ? kNone : found->second;
}

const std::vector<const Claim*>& Database::libraries_of(const Package& package) const {
  static const Claims kNone;
  const auto& index = by_package_.get([&] {
    std::unordered_map<const Package*, Claims> by_package;
    for (const Claim& claim : libraries()) by_package[claim.package].push_back(&claim);
    return by_package;
  });
  auto found = index.find(&package);
  return found == index.end() ? kNone : found->second;
}

const Database& Packages::pip(const std::string& site) const {
  return *databases_.get("pip " + site, [&] { return read_pip_database(system_.files, site); });
}

const std::vector<const Database*>& Packages::databases_around(std::string_view path) const {
  const FileSystem& files = system_.files;
  std::string start = files.is_folder(path) ? files.realpath(path) : dir_name(files.real_entry(path));
  return databases_by_folder_.get(start, [&] {
    std::vector<const Database*> found;
    if (std::string site = site_folder_of(files, start); !site.empty()) found.push_back(&pip(site));
    std::string prefix = environment_prefix_of(files, start);
    // Wheels such as MKL's also install into PREFIX/lib.
    for (const std::string& site :
         site_folders(files, prefix.empty() && is_under(start, "/usr/local") ? "/usr/local" : prefix))
      add_unique(found, &pip(site));
    if (!prefix.empty() && files.is_folder(prefix + "/conda-meta"))
      found.push_back(
          databases_.get("conda " + prefix, [&] { return read_conda_database(files, prefix); }).get());
    return found;
  });
}

const std::vector<const Database*>& Packages::databases_in_reach(std::string_view path) const {
  const std::vector<const Database*>& around = databases_around(path);
  if (around.empty()) return around;
  return databases_in_reach_.get(around[0]->location(), [&] {
    std::vector<const Database*> found = around;
    std::string python = interpreter_for(system_.files, around[0]->location());
    if (python.empty()) return found;
    for (const std::string& site : import_path_at(system_, python, {}).sites)
      for (const Database* database : databases_around(site)) add_unique(found, database);
    return found;
  });
}

std::string Packages::who_requires(const Package& package) const {
  const auto& requirers = requirers_.get(package.database, [&] {
    std::map<std::string, std::string> by_name;
    for (const Package* other : package.database->packages())
      for (const Requirement& requirement : requirements(*other))
        if (!requirement.only_for_extra)
          by_name.try_emplace(requirement.name, other->label() + " requires `" + requirement.text + "`");
    return by_name;
  });
  auto found = requirers.find(normalise_package_name(package.name));
  return found == requirers.end() ? "" : found->second;
}

std::vector<Claim> Packages::environment_claims(std::string_view path) const {
  std::vector<Claim> claims;
  std::string spellings[] = {system_.files.realpath(path), system_.files.real_entry(path)};
  // In uv's symlink mode the real path lies in its cache, beside a second copy of the records.
  if (spellings[0] != spellings[1] && environment_prefix_of(system_.files, dir_name(spellings[0])).empty())
    std::swap(spellings[0], spellings[1]);
  for (const std::string& spelling : spellings) {
    const auto& databases = databases_around(spelling);
    for (const Database* database : databases) {
      for (Claim& claim : database->claims(spelling)) {
        // A conda package that was built with pip may carry pip's records as they were before relocation.
        auto lists_record = [&](const Database* other) {
          const char* name = claim.package->is_egg() ? "/PKG-INFO" : "/RECORD";
          return other != database && !other->claims(claim.package->record + name).empty();
        };
        if (claim.package->manager != "pip" || system_.files.is_file(claim.package->record + "/REQUESTED") ||
            std::none_of(databases.begin(), databases.end(), lists_record))
          claims.push_back(std::move(claim));
      }
    }
    if (!claims.empty()) break;
  }
  return claims;
}

Claim Packages::best_claim(std::string_view path, const std::vector<Claim>& claims) const {
  if (claims.size() <= 1) return claims.empty() ? Claim() : claims[0];
  std::vector<Claim> fitting;
  std::copy_if(claims.begin(), claims.end(), std::back_inserter(fitting),
               [&](const Claim& claim) { return claim.size == system_.files.status(path).size; });
  bool sizes_decide = std::all_of(fitting.begin(), fitting.end(),
                                  [&](const Claim& claim) { return claim.sha256 == fitting[0].sha256; });
  for (const Claim& claim : fitting)
    if (sizes_decide || claim.sha256 == system_.hash(path)) return claim;
  return claims[0];
}

const Package* Packages::environment_owner(std::string_view path) const {
  return owners_
      .get("environment " + std::string(path), [&] { return best_claim(path, environment_claims(path)); })
      .package;
}

std::vector<Claim> Packages::entry_claims(std::string_view path) const {
  const FileSystem& files = system_.files;
  std::string entry = files.real_entry(path);
  std::vector<Claim> claims;
  for (const Database* database : databases_around(entry))
    if (claims.empty()) claims = database->claims(entry);
  if (!claims.empty() || !environment_prefix_of(files, dir_name(entry)).empty()) return claims;
  for (size_t i = 0; i < std::size(kSystemDatabases) && claims.empty(); ++i)
    claims = system_database(i).claims(entry);
  return claims;
}

const Database& Packages::system_database(size_t index) const {
  return *databases_.get("system " + std::to_string(index),
                         [&] { return kSystemDatabases[index](system_.files); });
}

std::string Packages::why_owner_is_unknown(std::string_view path) const {
  if (!environment_prefix_of(system_.files, dir_name(system_.files.realpath(path))).empty()) return "";
  for (size_t i = 0; i < std::size(kSystemDatabases); ++i)
    if (!system_database(i).problem.empty()) return system_database(i).problem;
  return "";
}

const Claim& Packages::owner(std::string_view path) const {
  return owners_.get(system_.files.absolute(path), [&] {
    std::vector<Claim> claims = environment_claims(path);
    return best_claim(path, claims.empty() ? entry_claims(system_.files.realpath(path)) : claims);
  });
}

const std::vector<Requirement>& Packages::requirements(const Package& package) const {
  return requirements_.get(&package, [&] { return package.database->requirements(package); });
}

const Package* Packages::installed_beside(const Package& package, const std::string& normalised_name) const {
  std::vector<const Database*> databases = {package.database};
  if (package.manager == "pip")
    for (const Database* other : databases_in_reach(package.database->location()))
      add_unique(databases, other);
  for (const Database* database : databases) {
    const auto& by_name = names_.get(database, [&] {
      std::map<std::string, const Package*> names;
      for (const Package* installed : database->packages())
        names.emplace(normalise_package_name(installed->name), installed);
      return names;
    });
    // A wheel that requires torch is served by conda's pytorch.
    for (const std::string& name :
         {normalised_name, database == package.database ? "" : "py" + normalised_name})
      if (auto found = by_name.find(name); found != by_name.end()) return found->second;
  }
  return nullptr;
}

const std::vector<const Package*>& Packages::with_requirements(const Package& package) const {
  return closures_.get(&package, [&] {
    std::vector<const Package*> closure = {&package};
    std::set<const Package*> seen = {&package, nullptr};
    for (size_t next = 0; next < closure.size(); ++next) {
      for (const Requirement& requirement : requirements(*closure[next])) {
        // Extras count for the package itself, and for a package that exists only to list them.
        if (requirement.only_for_extra && next &&
            !std::all_of(requirements(*closure[next]).begin(), requirements(*closure[next]).end(),
                         [](const auto& r) { return r.only_for_extra; }))
          continue;
        if (const Package* installed = installed_beside(*closure[next], requirement.name);
            seen.insert(installed).second)
          closure.push_back(installed);
      }
    }
    return closure;
  });
}

bool Packages::depends_on(const Package& package, const Package* other) const {
  if (!other || other == &package) return other;
  // Most answers are this near, and the closures of a long chain would grow with its square.
  std::string name = normalise_package_name(other->name);
  if (std::ranges::count(requirements(package), name, &Requirement::name) &&
      installed_beside(package, name) == other)
    return true;
  const auto& closure = with_requirements(package);
  return closure_sets_.get(&package, [&] { return std::set<const Package*>(closure.begin(), closure.end()); })
      .contains(other);
}

std::vector<BrokenPin> Packages::broken_pins(const Package& package) const {
  std::vector<BrokenPin> broken;
  const auto& all = requirements(package);
  for (const Requirement& requirement : all) {
    const Package* installed = installed_beside(package, requirement.name);
    if (!installed || requirement.only_for_extra) continue;
    // Not every marker can be decided, so among a wheel's lines for one name any may be the one that applies.
    auto accepts = [&](const Requirement& other) {
      bool counts = package.manager == "pip" ? other.name == requirement.name && !other.only_for_extra
                                             : &other == &requirement;
      return counts && other.accepts(installed->version, installed->build);
    };
    if (std::none_of(all.begin(), all.end(), accepts)) broken.push_back({&package, requirement, installed});
  }
  return broken;
}

}  // namespace ldproof
