// C++ symbol names as people read them.
#pragma once

#include <string>
#include <string_view>

namespace ldproof {

inline bool is_mangled(std::string_view name) { return name.starts_with("_Z"); }

// The name itself when it is not mangled, is damaged, or would grow past 16 KB.
std::string demangle(std::string_view name);
// "c10::Device::str" for a function, without parameters, return type or ABI tags.
std::string qualified_name(std::string_view name);
// The last part of qualified_name(), without template arguments: "str".
std::string unqualified_name(std::string_view name);

}  // namespace ldproof
