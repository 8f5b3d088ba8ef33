// How a symbol that exists differs from one that is wanted. Shared by the loader's and the linker's rules.
#pragma once

#include <string>
#include <string_view>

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
  std::string mangled_, readable_, neutral_, qualified_, last_name_, fragment_;
};

enum class StringAbi { kOld, kNew, kLibcxx };
// Of a symbol that is known to depend on it.
StringAbi string_abi_of(std::string_view mangled);
// "-D_GLIBCXX_USE_CXX11_ABI=1", or "-stdlib=libc++".
std::string string_abi_flag(StringAbi abi);

}  // namespace ldproof
