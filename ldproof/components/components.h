// What a file is and which version, read from its bytes. It is never loaded.
#pragma once

#include "components/catalogue.h"
#include "packages/packages.h"

namespace ldproof {

struct Component {
  std::string name;
  std::string version;  // empty when unknown
  std::string evidence;
  bool from_package = false;  // the bytes do not say; this is what the owner claims
};

// The version of a component that a file's source saw when it was compiled.
struct CompiledAgainst {
  std::string name;
  std::string version;
  std::string evidence;
  bool is_lower_bound = false;
};

class Components {
 public:
  Components(const System& system, const Packages& packages) : system_(system), packages_(packages) {}

  // Quick: by SONAME, which is content, and not by a link's name. Null for an unknown library.
  const ComponentRule* rule(std::string_view path) const;
  bool has_trait(std::string_view path, Trait trait) const;
  const std::optional<Component>& identify(std::string_view path) const;
  const std::vector<CompiledAgainst>& compiled_against(std::string_view path) const;
  // A link-time stand-in for the driver, whose functions only return an error.
  bool is_stub(std::string_view path) const;
  // By name: a library of the NVIDIA driver, on a machine without that driver.
  bool is_of_absent_driver(std::string_view soname) const;

 private:
  const System& system_;
  const Packages& packages_;
  Memo<FileId, const ComponentRule*, FileId::Hash> rules_;
  Memo<FileId, std::optional<Component>, FileId::Hash> identities_;
  Memo<FileId, std::vector<CompiledAgainst>, FileId::Hash> compiled_against_;
};

// A value that the torch around a library records in version.py, such as "cuda" or "git_version"; or empty.
std::string torch_build_value(const FileSystem& files, const std::string& library, std::string_view name);

}  // namespace ldproof
