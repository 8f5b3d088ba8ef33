// How a symbol that exists differs from one that is wanted. Shared by the loader's and the linker's rules.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace ldproof {

// Ordered from the weakest evidence to the strongest.
enum class Resemblance {
  kNone,
  kOtherScope,      // the same last name in another class or namespace
  kOtherLinkage,    // extern "C" on one side only
  kOtherSignature,  // the same qualified name with other parameters
  kOtherStringAbi,  // the same but for std::__cxx11, an ABI tag, or libc++'s std::__1
};

class WantedSymbol {
 public:
  explicit WantedSymbol(std::string_view mangled);

  const std::string& readable() const { return readable_; }
  // Cheap for the many names that are unrelated.
  Resemblance compare(std::string_view other) const;
  // Smaller for the overload that reads most like the wanted one.
  size_t distance(std::string_view other) const;

 private:
  friend class NearMissIndex;
  std::string mangled_, readable_, neutral_, qualified_, last_name_, fragment_;
};

// Sorts many definitions by the wanted symbols that they may resemble. Comparing each with each would take
// minutes where an extension lacks thousands of libtorch's symbols.
class NearMissIndex {
 public:
  explicit NearMissIndex(const std::vector<std::string>& wanted);

  // `number` is the caller's own for that definition. Returns whether it was filed.
  bool add(std::string_view symbol, size_t number);
  // Those of the same qualified name, in the order added.
  const std::vector<size_t>& namesakes(const WantedSymbol& wanted) const;
  // Those of the same last name, in any scope.
  const std::vector<size_t>& in_any_scope(const WantedSymbol& wanted) const;

 private:
  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };
  using Buckets = std::unordered_map<std::string, std::vector<size_t>, Hash, std::equal_to<>>;

  bool spells_a_fragment(std::string_view symbol) const;

  std::unordered_set<std::string, Hash, std::equal_to<>> fragments_;
  Buckets by_qualified_name_, by_last_name_;
};

enum class StringAbi { kOld, kNew, kLibcxx };
// Of a symbol that is known to depend on it.
StringAbi string_abi_of(std::string_view mangled);
// "-D_GLIBCXX_USE_CXX11_ABI=1", or "-stdlib=libc++".
std::string string_abi_flag(StringAbi abi);

}  // namespace ldproof
