#include "packages/version_order.h"

#include <tuple>

#include "base/text.h"
#include "packages/pep440.h"

namespace ldproof {
namespace {

bool is_ascii_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

std::string_view take_run(std::string_view& text, bool (*belongs)(char)) {
  size_t length = 0;
  while (length < text.size() && belongs(text[length])) ++length;
  std::string_view run = text.substr(0, length);
  text.remove_prefix(length);
  return run;
}

// As text, because dates and commit counts outgrow any integer.
int compare_digits(std::string_view a, std::string_view b) {
  while (a.starts_with('0')) a.remove_prefix(1);
  while (b.starts_with('0')) b.remove_prefix(1);
  if (a.size() != b.size()) return a.size() < b.size() ? -1 : 1;
  return a.compare(b);
}

// Debian Policy, 5.6.12: a tilde, then the end, then letters, then all else.
int dpkg_weight(std::string_view text, size_t at) {
  if (at >= text.size()) return 0;
  if (text[at] == '~') return -1;
  return static_cast<unsigned char>(text[at]) + (is_ascii_letter(text[at]) ? 0 : 256);
}

int compare_dpkg_part(std::string_view a, std::string_view b) {
  auto is_no_digit = [](char c) { return !is_digit(c); };
  while (!a.empty() || !b.empty()) {
    std::string_view x = take_run(a, is_no_digit), y = take_run(b, is_no_digit);
    for (size_t at = 0; at < std::max(x.size(), y.size()); ++at)
      if (int order = dpkg_weight(x, at) - dpkg_weight(y, at)) return order;
    if (int order = compare_digits(take_run(a, is_digit), take_run(b, is_digit))) return order;
  }
  return 0;
}

// rpm-version(7): a tilde, then the end, then a caret, then letters, then numbers.
int take_rpm_segment(std::string_view& text, std::string_view& segment) {
  take_run(text, [](char c) { return !is_digit(c) && !is_ascii_letter(c) && c != '~' && c != '^'; });
  segment = {};
  if (text.empty()) return 1;
  if (text[0] == '~' || text[0] == '^') {
    int weight = text[0] == '~' ? 0 : 2;
    text.remove_prefix(1);
    return weight;
  }
  bool is_number = is_digit(text[0]);
  segment = take_run(text, is_number ? is_digit : is_ascii_letter);
  return is_number ? 4 : 3;
}

int compare_rpm_part(std::string_view a, std::string_view b) {
  while (!a.empty() || !b.empty()) {
    std::string_view x, y;
    if (int order = take_rpm_segment(a, x) - take_rpm_segment(b, y)) return order;
    if (int order = !x.empty() && is_digit(x[0]) ? compare_digits(x, y) : x.compare(y)) return order;
  }
  return 0;
}

// [EPOCH:]UPSTREAM[-REVISION].
struct SystemVersion {
  std::string_view epoch, upstream, revision;

  explicit SystemVersion(std::string_view text) : upstream(text) {
    if (size_t colon = upstream.find(':'); colon != upstream.npos) {
      epoch = upstream.substr(0, colon);
      upstream.remove_prefix(colon + 1);
    }
    if (size_t dash = upstream.rfind('-'); dash != upstream.npos) {
      revision = upstream.substr(dash + 1);
      upstream = upstream.substr(0, dash);
    }
  }
};

int compare_system_versions(const SystemVersion& a, const SystemVersion& b,
                            int (*compare_part)(std::string_view, std::string_view)) {
  if (int order = compare_digits(a.epoch, b.epoch)) return order;
  if (int order = compare_part(a.upstream, b.upstream)) return order;
  return compare_part(a.revision, b.revision);
}

// CEP 33: "dev", then other words, then numbers, then "post". What is absent counts as 0.
int conda_weight(std::string_view run) {
  if (run == "dev") return 0;
  if (run == "post") return 3;
  return run.empty() || is_digit(run[0]) ? 2 : 1;
}

int compare_conda_component(std::string_view a, std::string_view b) {
  auto is_no_digit = [](char c) { return !is_digit(c); };
  // A component that starts with a word has a 0 in front.
  while (!a.empty() || !b.empty()) {
    if (int order = compare_digits(take_run(a, is_digit), take_run(b, is_digit))) return order;
    std::string_view x = take_run(a, is_no_digit), y = take_run(b, is_no_digit);
    if (int order = conda_weight(x) - conda_weight(y)) return order;
    if (int order = x.compare(y)) return order;
  }
  return 0;
}

std::vector<std::string_view> conda_components(std::string_view text) {
  auto components = split(text, "._-");
  // A closing underscore is a word, as in OpenSSL's 1.1.1_.
  if (components.size() > 1 && components.back().empty()) {
    components.pop_back();
    components.back() = {components.back().data(), components.back().size() + 1};
  }
  return components;
}

int compare_conda_part(std::string_view a, std::string_view b) {
  auto x = conda_components(a), y = conda_components(b);
  x.resize(std::max(x.size(), y.size()));
  y.resize(x.size());
  for (size_t i = 0; i < x.size(); ++i)
    if (int order = compare_conda_component(x[i], y[i])) return order;
  return 0;
}

// [EPOCH!]RELEASE[+LOCAL].
Strings conda_parts(std::string_view text) {
  std::string rest = lower_case(text), epoch, local;
  if (size_t mark = rest.find('!'); mark != rest.npos) {
    epoch = rest.substr(0, mark);
    rest.erase(0, mark + 1);
  }
  if (size_t plus = rest.find('+'); plus != rest.npos) {
    local = rest.substr(plus + 1);
    rest.erase(plus);
  }
  return {epoch, rest, local};
}

int compare_conda_versions(std::string_view a, std::string_view b) {
  Strings x = conda_parts(a), y = conda_parts(b);
  for (size_t i = 0; i < x.size(); ++i)
    if (int order = compare_conda_part(x[i], y[i])) return order;
  return 0;
}

}  // namespace

VersionScheme version_scheme_of(std::string_view manager) {
  if (manager == "conda") return VersionScheme::kConda;
  if (manager == "dpkg") return VersionScheme::kDpkg;
  if (manager == "rpm") return VersionScheme::kRpm;
  return VersionScheme::kPython;
}

int compare_versions(std::string_view a, std::string_view b, VersionScheme scheme) {
  switch (scheme) {
    case VersionScheme::kConda: return compare_conda_versions(a, b);
    case VersionScheme::kDpkg:
      return compare_system_versions(SystemVersion(a), SystemVersion(b), compare_dpkg_part);
    case VersionScheme::kRpm:
      return compare_system_versions(SystemVersion(a), SystemVersion(b), compare_rpm_part);
    case VersionScheme::kPython: break;
  }
  return compare_pep440(a, b).value_or(compare_versions(a, b));
}

}  // namespace ldproof
