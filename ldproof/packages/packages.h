// Who owns a file, and what that owner requires. A database is read when a question first needs it.
#pragma once

#include "packages/databases.h"
#include "system/system.h"

namespace ldproof {

// A requirement that the installed package does not meet.
struct BrokenPin {
  const Package* requirer = nullptr;
  Requirement requirement;
  const Package* installed = nullptr;
};

class Packages {
 public:
  explicit Packages(const System& system) : system_(system) {}

  // Every wheel or conda package that lists the file or the link to it; the file need not exist.
  std::vector<Claim> environment_claims(std::string_view path) const;
  // Who lists this very name, from any manager. A link and its target can have different owners.
  std::vector<Claim> entry_claims(std::string_view path) const;
  // The claim that the bytes on disk bear out best, from any manager; `package` is null if there is none.
  const Claim& owner(std::string_view path) const;
  // The same, without reading the system's much larger databases.
  const Package* environment_owner(std::string_view path) const;

  // For a file without an owner: the database that might have named one, and was not read; or empty.
  std::string why_owner_is_unknown(std::string_view path) const;

  // The pip and conda databases of the environment that holds a path.
  const std::vector<const Database*>& databases_around(std::string_view path) const;
  const std::vector<Requirement>& requirements(const Package& package) const;
  const Package* installed_beside(const Package& package, const std::string& normalised_name) const;
  // Those, and the databases that the environment's Python also imports from by default.
  const std::vector<const Database*>& databases_in_reach(std::string_view path) const;
  // "torch 2.5.1 requires `nvidia-nccl-cu12==2.21.5`"; empty if nobody asks for the package.
  std::string who_requires(const Package& package) const;
  // The package itself, then all that it requires, directly or not, and is installed.
  const std::vector<const Package*>& with_requirements(const Package& package) const;
  // Whether `other` is among those.
  bool depends_on(const Package& package, const Package* other) const;
  std::vector<BrokenPin> broken_pins(const Package& package) const;

 private:
  const Database& pip(const std::string& site) const;
  const Database& system_database(size_t index) const;
  Claim best_claim(std::string_view path, const std::vector<Claim>& claims) const;

  const System& system_;
  Memo<std::string, std::unique_ptr<Database>> databases_;
  Memo<std::string, std::vector<const Database*>> databases_by_folder_, databases_in_reach_;
  Memo<const Database*, std::map<std::string, std::string>> requirers_;
  Memo<const Package*, std::set<const Package*>> closure_sets_;
  Memo<std::string, Claim> owners_;
  Memo<const Package*, std::vector<Requirement>> requirements_;
  Memo<const Package*, std::vector<const Package*>> closures_;
  Memo<const Database*, std::map<std::string, const Package*>> names_;
};

}  // namespace ldproof
