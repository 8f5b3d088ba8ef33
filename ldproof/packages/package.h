// What the package managers' databases say, read directly: nothing is spawned.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "packages/requirement.h"

namespace ldproof {

class Database;

struct Package {
  std::string manager;  // pip, conda, dpkg, rpm or apk
  std::string name;
  std::string version;
  std::string build;      // conda's build string
  std::string record;     // the file or folder that describes it
  std::string installer;  // of a wheel: pip, uv, ...
  const Database* database = nullptr;
  bool has_installer = true;  // not in a distroless image

  bool is_egg() const { return manager == "pip" && !record.ends_with(".dist-info"); }
  std::string label() const { return name + " " + version; }
  // "torch==2.5.1", in its manager's spelling.
  std::string pin() const {
    return name + (manager == "pip" ? "==" : manager == "rpm" ? "-" : "=") + version;
  }
};

// A package's statement that it installed a file.
struct Claim {
  const Package* package = nullptr;
  std::string path;
  std::optional<uint64_t> size;
  std::string sha256;
  bool is_link = false;
  std::string target_sha256;  // for a link: of the file that it led to in its package
};

class Database {
 public:
  explicit Database(std::string location) : location_(std::move(location)) {}
  virtual ~Database() = default;

  // A site-packages folder, a conda prefix, or "/".
  const std::string& location() const { return location_; }
  // `path` has a real folder; its last component may be a link.
  virtual std::vector<Claim> claims(const std::string& path) const = 0;

  // The rest is known for Python environments only.
  virtual std::vector<const Package*> packages() const { return {}; }
  virtual std::vector<Requirement> requirements(const Package&) const { return {}; }
  // Every listed file with a shared library's name, present or not.
  const std::vector<Claim>& libraries() const {
    return libraries_.get([&] { return list_libraries(); });
  }
  // Those whose name has this stem, such as "libnccl".
  const std::vector<const Claim*>& libraries_with_stem(std::string_view stem) const;
  const std::vector<const Claim*>& libraries_of(const Package& package) const;

  std::string problem;  // why it, or a part of it, was not read

 private:
  using Claims = std::vector<const Claim*>;
  virtual std::vector<Claim> list_libraries() const { return {}; }

  std::string location_;
  Lazy<std::vector<Claim>> libraries_;
  Lazy<std::unordered_map<std::string_view, Claims>> by_stem_;
  Lazy<std::unordered_map<const Package*, Claims>> by_package_;
};

// The indexes leave out the sources, headers and data that make up most of a package.
bool may_be_native(std::string_view path);

}  // namespace ldproof
