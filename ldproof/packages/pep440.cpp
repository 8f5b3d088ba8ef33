#include "packages/pep440.h"

#include <tuple>

#include "base/text.h"

namespace ldproof {
namespace {

struct PythonVersion {
  enum Stage { kAlpha, kBeta, kCandidate };

  uint64_t epoch = 0;
  std::vector<uint64_t> release;
  std::optional<std::pair<Stage, uint64_t>> pre;
  std::optional<uint64_t> post, dev;
  // Words come before numbers.
  std::vector<std::pair<std::optional<uint64_t>, std::string>> local;

  auto sort_key() const {
    std::vector<uint64_t> numbers = release;
    while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
    // 1.0.dev1 comes before 1.0a1, and 1.0 after it.
    int phase = 2;
    if (pre) phase = 1;
    if (!pre && !post && dev) phase = 0;
    return std::tuple(epoch, numbers, phase, pre, post, !dev, dev, local);
  }
};

class PythonVersionReader {
 public:
  explicit PythonVersionReader(std::string_view text) : text_(lower_case(trim(text))), rest_(text_) {}

  std::optional<PythonVersion> read() {
    PythonVersion version;
    take("v");
    std::optional<uint64_t> first = number_after("");
    if (first && take("!")) {
      version.epoch = *first;
      first = number_after("");
    }
    if (!first) return std::nullopt;
    for (auto next = first; next; next = number_after(".")) version.release.push_back(*next);

    if (auto alpha = suffix({"alpha", "a"})) {
      version.pre = {PythonVersion::kAlpha, *alpha};
    } else if (auto beta = suffix({"beta", "b"})) {
      version.pre = {PythonVersion::kBeta, *beta};
    } else if (auto candidate = suffix({"preview", "pre", "rc", "c"})) {
      version.pre = {PythonVersion::kCandidate, *candidate};
    }
    version.post = number_after("-");
    if (!version.post) version.post = suffix({"post", "rev", "r"});
    version.dev = suffix({"dev"});
    if (!take("+") && !rest_.empty()) return std::nullopt;
    for (std::string_view part : words(rest_, "-_.")) {
      std::optional<uint64_t> number = parse_number(part);
      version.local.emplace_back(number, number ? "" : part);
    }
    return version;
  }

 private:
  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void skip_separator() {
    if (!rest_.empty() && contains("-_.", rest_.substr(0, 1))) rest_.remove_prefix(1);
  }

  std::optional<uint64_t> number_after(std::string_view separator) {
    if (!rest_.starts_with(separator)) return std::nullopt;
    size_t end = std::min(rest_.find_first_not_of("0123456789", separator.size()), rest_.size());
    std::optional<uint64_t> number = parse_number(rest_.substr(separator.size(), end - separator.size()));
    if (number) rest_.remove_prefix(end);
    return number;
  }

  // Such as ".post2"; the number is 0 where it is left out.
  std::optional<uint64_t> suffix(std::initializer_list<std::string_view> spellings) {
    std::string_view before = rest_;
    skip_separator();
    for (std::string_view spelling : spellings) {
      if (!take(spelling)) continue;
      skip_separator();
      return number_after("").value_or(0);
    }
    rest_ = before;
    return std::nullopt;
  }

  std::string text_;
  std::string_view rest_;
};

std::optional<PythonVersion> read_python_version(std::string_view text) {
  return PythonVersionReader(text).read();
}

int order_of(const PythonVersion& a, const PythonVersion& b) {
  auto first = a.sort_key(), second = b.sort_key();
  if (first == second) return 0;
  return first < second ? -1 : 1;
}

bool is_in_series(PythonVersion version, const PythonVersion& series) {
  version.release.resize(series.release.size());
  return version.epoch == series.epoch && version.release == series.release;
}

// "<2.6" keeps out 2.6's own pre-releases.
bool is_below(const PythonVersion& version, PythonVersion bound) {
  if (!bound.pre && !bound.dev) bound.dev = 0;
  return order_of(version, bound) < 0;
}

// ">2.6" keeps out 2.6's own post-releases.
bool is_above(PythonVersion version, const PythonVersion& bound) {
  if (version.post && !bound.post && !bound.dev) version.post = version.dev = std::nullopt;
  return order_of(version, bound) > 0;
}

}  // namespace

std::optional<int> compare_pep440(std::string_view a, std::string_view b) {
  std::optional<PythonVersion> first = read_python_version(a), second = read_python_version(b);
  if (!first || !second) return std::nullopt;
  return order_of(*first, *second);
}

std::optional<bool> meets_pep440(std::string_view text, std::string_view operation, std::string_view limit) {
  if (operation == "===") return lower_case(text) == lower_case(limit);
  bool is_series = limit.ends_with(".*");
  if (is_series) limit.remove_suffix(2);
  std::optional<PythonVersion> version = read_python_version(text), bound = read_python_version(limit);
  if (!version || !bound) return std::nullopt;
  // A local label such as +cu128 counts only when the clause has one.
  if (bound->local.empty()) version->local.clear();
  int order = order_of(*version, *bound);
  bool is_equal = is_series ? is_in_series(*version, *bound) : order == 0;
  if (operation == "==") return is_equal;
  if (operation == "!=") return !is_equal;
  if (operation == ">=") return order >= 0;
  if (operation == "<=") return order <= 0;
  if (operation == "<") return is_below(*version, *bound);
  if (operation == ">") return is_above(*version, *bound);
  if (operation != "~=") return std::nullopt;
  if (bound->release.size() > 1) bound->release.pop_back();
  return order >= 0 && is_in_series(*version, *bound);
}

}  // namespace ldproof
