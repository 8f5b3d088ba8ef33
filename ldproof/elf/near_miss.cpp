#include "elf/near_miss.h"

#include "base/text.h"
#include "elf/demangle.h"

namespace ldproof {
namespace {

// One spelling for all string ABIs.
std::string without_string_abi(std::string text) {
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"[abi:cxx11]", ""},
      {"std::__cxx11::", "std::"},
      {"::__cxx11::", "::"},
      {"std::__1::", "std::"},
      {" >", ">"},
      {"std::basic_string<char, std::char_traits<char>, std::allocator<char>>", "std::string"},
      {"std::basic_ostream<char, std::char_traits<char>>", "std::ostream"},
      {"std::basic_istream<char, std::char_traits<char>>", "std::istream"},
  };
  for (auto [from, to] : kSpellings)
    for (size_t at = 0; (at = text.find(from, at)) != text.npos;) text.replace(at, from.size(), to);
  return text;
}

}  // namespace

WantedSymbol::WantedSymbol(std::string_view mangled)
    : mangled_(mangled),
      readable_(demangle(mangled)),
      neutral_(without_string_abi(readable_)),
      qualified_(without_string_abi(qualified_name(mangled))),
      last_name_(unqualified_name(mangled)) {
  // An identifier that any near miss must spell out. Operators have none, so their scope's name serves.
  std::string identifier = last_name_.substr(last_name_.starts_with('~'));
  if (last_name_.starts_with("operator") && !contains(mangled_, last_name_)) {
    auto scopes = words(std::string_view(qualified_).substr(0, qualified_.find_first_of("< ")), ":");
    identifier = scopes.size() > 1 ? scopes[scopes.size() - 2] : "";
  }
  if (!identifier.empty() && identifier != "std") fragment_ = std::to_string(identifier.size()) + identifier;
}

Resemblance WantedSymbol::compare(std::string_view other) const {
  if (other == mangled_) return Resemblance::kNone;
  if (!is_mangled(other))
    return is_mangled(mangled_) && other == qualified_ ? Resemblance::kOtherLinkage : Resemblance::kNone;
  if (!contains(other, fragment_)) return Resemblance::kNone;
  std::string qualified = without_string_abi(qualified_name(other));
  if (qualified != qualified_)
    return unqualified_name(other) == last_name_ && !fragment_.empty() ? Resemblance::kOtherScope
                                                                       : Resemblance::kNone;
  if (!is_mangled(mangled_)) return Resemblance::kOtherLinkage;
  std::string readable = demangle(other);
  if (readable == readable_) return Resemblance::kNone;  // another variant of one constructor
  bool differs_in_abi = string_abi_of(other) != string_abi_of(mangled_);
  return differs_in_abi && without_string_abi(readable) == neutral_ ? Resemblance::kOtherStringAbi
                                                                    : Resemblance::kOtherSignature;
}

size_t WantedSymbol::distance(std::string_view other) const {
  std::string text = without_string_abi(demangle(other));
  size_t head =
      std::mismatch(text.begin(), text.end(), neutral_.begin(), neutral_.end()).first - text.begin();
  size_t tail =
      std::mismatch(text.rbegin(), text.rend() - head, neutral_.rbegin(), neutral_.rend() - head).first -
      text.rbegin();
  return text.size() + neutral_.size() - 2 * (head + tail);
}

NearMissIndex::NearMissIndex(const std::vector<std::string>& wanted) {
  for (const std::string& symbol : wanted) {
    WantedSymbol parts(symbol);
    fragments_.insert(parts.fragment_);
    by_qualified_name_.try_emplace(parts.qualified_);
    by_last_name_.try_emplace(parts.last_name_);
  }
}

// A mangled identifier is its length and then its letters.
bool NearMissIndex::spells_a_fragment(std::string_view symbol) const {
  constexpr size_t kMostDigits = 3;
  for (size_t start = 0; start < symbol.size(); ++start) {
    size_t length = 0, end = start;
    for (; end < symbol.size() && end - start < kMostDigits && is_digit(symbol[end]); ++end)
      length = 10 * length + (symbol[end] - '0');
    if (length && fragments_.contains(symbol.substr(start, end - start + length))) return true;
  }
  return fragments_.contains(std::string_view());
}

bool NearMissIndex::add(std::string_view symbol, size_t number) {
  auto file_under = [&](Buckets& buckets, std::string_view name) {
    auto bucket = buckets.find(name);
    if (bucket == buckets.end()) return false;
    bucket->second.push_back(number);
    return true;
  };
  if (!is_mangled(symbol)) return file_under(by_qualified_name_, symbol);
  if (!spells_a_fragment(symbol)) return false;
  bool is_namesake = file_under(by_qualified_name_, without_string_abi(qualified_name(symbol)));
  return file_under(by_last_name_, unqualified_name(symbol)) || is_namesake;
}

const std::vector<size_t>& NearMissIndex::namesakes(const WantedSymbol& wanted) const {
  return by_qualified_name_.at(wanted.qualified_);
}

const std::vector<size_t>& NearMissIndex::in_any_scope(const WantedSymbol& wanted) const {
  return by_last_name_.at(wanted.last_name_);
}

StringAbi string_abi_of(std::string_view mangled) {
  if (contains(mangled, "St3__1")) return StringAbi::kLibcxx;
  return contains(mangled, "7__cxx11") || contains(mangled, "B5cxx11") ? StringAbi::kNew : StringAbi::kOld;
}

std::string string_abi_flag(StringAbi abi) {
  if (abi == StringAbi::kLibcxx) return "-stdlib=libc++";
  return abi == StringAbi::kNew ? "-D_GLIBCXX_USE_CXX11_ABI=1" : "-D_GLIBCXX_USE_CXX11_ABI=0";
}

}  // namespace ldproof
