// A system database that has no index of its own to ask, so all of it is read at once.
#pragma once

#include <deque>

#include "packages/package.h"
#include "system/file_system.h"

namespace ldproof {

class ListedDatabase : public Database {
 public:
  explicit ListedDatabase(const FileSystem& files) : Database("/"), files_(files) {}

  Package& add_package(Package package);
  void add_file(const Package& package, const std::string& path, std::string sha256 = "");
  bool is_empty() const { return packages_.empty(); }

  std::vector<Claim> claims(const std::string& path) const override;

 private:
  const FileSystem& files_;
  std::deque<Package> packages_;
  std::unordered_multimap<std::string, Claim> by_name_;
};

}  // namespace ldproof
