// The grammar is PEP 508's. A comparison that cannot be decided counts as true, which is safe because the
// grammar has no negation of a whole expression.
#include "packages/marker.h"

#include "base/text.h"
#include "packages/requirement.h"

namespace ldproof {
namespace {

class MarkerReader {
 public:
  MarkerReader(std::string_view text, std::string_view python_version)
      : rest_(text), python_(python_version) {}

  bool may_hold() { return any_of() || is_damaged_ || !trim(rest_).empty(); }

 private:
  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view take_while_not(std::string_view stops) {
    std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool any_of() {
    bool holds = all_of();
    while (accept("or")) holds |= all_of();
    return holds;
  }

  bool all_of() {
    bool holds = term();
    while (accept("and")) holds &= term();
    return holds;
  }

  bool term() {
    if (!accept("(")) return comparison();
    bool holds = any_of();
    is_damaged_ |= !accept(")");
    return holds;
  }

  struct Operand {
    std::string_view value;  // empty if it is not known
    bool is_version = false;
  };

  Operand operand() {
    for (std::string_view quote : {"\"", "'"}) {
      if (!accept(quote)) continue;
      std::string_view text = take_while_not(quote);
      is_damaged_ |= !accept(quote);
      return {text};
    }
    std::string_view name = take_while_not(" \t()<>=!~");
    if (name == "python_version") return {python_, true};
    return {name == "sys_platform"      ? "linux"
            : name == "platform_system" ? "Linux"
            : name == "os_name"         ? "posix"
                                        : ""};
  }

  std::string_view operation() {
    for (std::string_view known : {"===", "==", "!=", "<=", ">=", "~=", "<", ">", "in"})
      if (accept(known)) return known;
    is_damaged_ |= !accept("not") || !accept("in");
    return "not in";
  }

  bool comparison() {
    Operand left = operand();
    std::string_view how = operation();
    Operand right = operand();
    if (left.value.empty() || right.value.empty() || right.is_version) return true;
    if (how.ends_with("in")) return contains(right.value, left.value) == (how == "in");
    if (left.is_version)
      return version_meets(left.value, std::string(how).append(right.value), VersionScheme::kPython);
    return how == "==" ? left.value == right.value : how != "!=" || left.value != right.value;
  }

  std::string_view rest_, python_;
  bool is_damaged_ = false;
};

}  // namespace

bool marker_may_hold(std::string_view marker, std::string_view python_version) {
  constexpr size_t kLongestMarker = 1024;  // bounds the nesting too
  return marker.size() > kLongestMarker || MarkerReader(marker, python_version).may_hold();
}

}  // namespace ldproof
