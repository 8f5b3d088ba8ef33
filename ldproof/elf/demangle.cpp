#include "elf/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <csetjmp>

namespace ldproof {
namespace {

// Back-references let a short name expand exponentially.
constexpr size_t kLongestDemangled = 16 << 10;
// The demangler keeps its tree on the stack.
constexpr size_t kLongestMangled = 8 << 10;

struct DemangledText {
  std::string text;
  std::jmp_buf too_long;
};

// The callback form of the demangler allocates nothing, so jumping out of it leaks nothing.
bool demangle_into(DemangledText& out, const char* name, int options) {
  if (setjmp(out.too_long)) return false;
  auto append = [](const char* piece, size_t size, void* state) {
    auto& result = *static_cast<DemangledText*>(state);
    if (result.text.size() + size > kLongestDemangled) std::longjmp(result.too_long, 1);
    result.text.append(piece, size);
  };
  return cplus_demangle_v3_callback(name, options | DMGL_NO_RECURSE_LIMIT, append, &out);
}

std::string demangle_with(std::string_view name, int options) {
  std::string mangled(name);
  DemangledText out;
  bool done =
      is_mangled(name) && name.size() <= kLongestMangled && demangle_into(out, mangled.c_str(), options);
  return done ? out.text : mangled;
}

}  // namespace

std::string demangle(std::string_view name) { return demangle_with(name, DMGL_PARAMS | DMGL_ANSI); }

std::string qualified_name(std::string_view name) {
  std::string text = demangle_with(name, DMGL_ANSI);
  for (size_t at; (at = text.find("[abi:")) != text.npos;)
    text.erase(at, std::min(text.find(']', at), text.size()) - at + 1);
  return text;
}

std::string unqualified_name(std::string_view name) {
  std::string last;
  int depth = 0;
  std::string text = qualified_name(name);
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (last == "operator" && (c == '<' || c == '>' || c == '-' || c == '(' || c == ' '))
      return last + text.substr(at);
    if (c == '<' || c == '>') {
      depth += c == '<' ? 1 : -1;
    } else if (!depth && (c == ':' || c == ' ')) {
      last.clear();
    } else if (!depth) {
      last += c;
    }
  }
  return last;
}

}  // namespace ldproof
