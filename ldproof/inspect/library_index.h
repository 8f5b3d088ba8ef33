// The native files among which a library's providers, hosts and alternatives may be.
#pragma once

#include <set>

#include "components/machine.h"
#include "imports/import_graph.h"

namespace ldproof {

class LibraryIndex {
 public:
  LibraryIndex(const Machine& machine, const ImportGraph& graph, Strings files);

  // Those with this file name and this SONAME.
  Strings answering_to(const std::string& name) const;
  // The shallowest first: that is the one which a package's import loads.
  const Strings& in_top_folder(const std::string& top) const { return at(by_top_folder_, top); }
  Strings top_folders() const;
  // Those whose paths differ from this one's only in numbers, and itself.
  const Strings& variants_of(const std::string& path) const;
  std::set<std::string> defining_any(const std::vector<HashedName>& symbols) const;
  Strings under(const std::string& folder, size_t most) const;

 private:
  using Groups = std::map<std::string, Strings>;
  struct Definers {
    std::vector<std::pair<uint32_t, const std::string*>> by_hash;  // of the files with few exports, sorted
    std::vector<std::pair<const DynamicSymbols*, const std::string*>> large;
  };
  static const Strings& at(const Groups& groups, const std::string& key);

  const Machine& machine_;
  Strings files_;  // sorted
  Groups by_name_, by_top_folder_, by_variant_;
  Lazy<Definers> definers_;
};

}  // namespace ldproof
