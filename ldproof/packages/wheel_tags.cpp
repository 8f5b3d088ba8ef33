// The tags are those of PEP 425, 600 and 656. The limits are the figures of auditwheel 6.8's policy.
#include "packages/wheel_tags.h"

#include <map>

#include "base/path.h"

namespace ldproof {
namespace {

struct ManylinuxLimits {
  std::string_view glibc, glibcxx, cxxabi, gcc, zlib;
};

// For x86-64. A release between two rows has the later row's.
constexpr ManylinuxLimits kManylinuxLimits[] = {
    {"2.5", "3.4.8", "1.3.1", "4.2.0", "0"},          {"2.12", "3.4.13", "1.3.3", "4.3.0", "1.2.2.4"},
    {"2.17", "3.4.19", "1.3.7", "4.8.0", "1.2.5.2"},  {"2.26", "3.4.22", "1.3.10", "4.8.0", "1.2.5.2"},
    {"2.28", "3.4.24", "1.3.11", "7.0.0", "1.2.9"},   {"2.31", "3.4.28", "1.3.12", "7.0.0", "1.2.9"},
    {"2.34", "3.4.29", "1.3.13", "7.0.0", "1.2.9"},   {"2.36", "3.4.30", "1.3.13", "12.0.0", "1.2.9"},
    {"2.38", "3.4.30", "1.3.13", "12.0.0", "1.2.12"}, {"2.41", "3.4.33", "1.3.15", "14.0.0", "1.2.12"},
};

constexpr std::string_view kManylinuxLibraries =
    "ld-linux*.so.* ld64.so.* libc.so.6 libm.so.6 libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1 "
    "libnsl.so.1 "
    "libanl.so.1 libresolv.so.2 libgcc_s.so.1 libstdc++.so.6 libatomic.so.1 libz.so.1 libGL.so.1 libX11.so.6 "
    "libXext.so.6 libXrender.so.1 libICE.so.6 libSM.so.6 libglib-2.0.so.0 libgobject-2.0.so.0 "
    "libgthread-2.0.so.0";

PlatformTag parse_platform_tag(std::string_view text) {
  PlatformTag tag{.text = std::string(text)};
  auto parts = split(text, "_");
  auto rest_from = [&](size_t first) { return join({parts.begin() + first, parts.end()}, "_"); };
  const std::map<std::string_view, const char*> aliases = {
      {"manylinux1", "2.5"}, {"manylinux2010", "2.12"}, {"manylinux2014", "2.17"}};
  if (text == "any") return {PlatformTag::kAny, tag.text};
  if (parts[0] == "linux") return {PlatformTag::kLinux, tag.text, "", rest_from(1)};
  if (aliases.contains(parts[0]))
    return {PlatformTag::kManylinux, tag.text, aliases.at(parts[0]), rest_from(1)};
  if (parts.size() < 4 || (parts[0] != "manylinux" && parts[0] != "musllinux")) return tag;
  return {parts[0] == "manylinux" ? PlatformTag::kManylinux : PlatformTag::kMusllinux, tag.text,
          std::string(parts[1]) + "." + std::string(parts[2]), rest_from(3)};
}

// "cp311" is 3.11, and "py3" is 3.
std::string version_in_tag(std::string_view tag) {
  if (tag.size() < 4) return std::string(tag.substr(std::min<size_t>(2, tag.size())));
  return std::string(tag.substr(2, 1)) + "." + std::string(tag.substr(3));
}

}  // namespace

bool PlatformTag::admits(const Architecture& architecture) const {
  const std::map<std::string, Architecture> cpus = {
      {"x86_64", {EM_X86_64}},           {"i686", {EM_386, false}},        {"aarch64", {EM_AARCH64}},
      {"armv7l", {EM_ARM, false}},       {"armv6l", {EM_ARM, false}},      {"ppc64le", {EM_PPC64}},
      {"ppc64", {EM_PPC64, true, true}}, {"s390x", {EM_S390, true, true}}, {"riscv64", {EM_RISCV}}};
  if (cpus.contains(cpu)) return cpus.at(cpu) == architecture;
  return kind == kAny ||
         std::ranges::none_of(cpus, [&](const auto& known) { return known.second == architecture; });
}

bool PlatformTag::provides(std::string_view soname) const {
  if (kind == kMusllinux)
    return any_glob_matches("libc.so libc.musl-*.so.1 ld-musl-*.so.1 libz.so.1", soname);
  if (soname == "libexpat.so.1") return compare_versions(libc, "2.12") >= 0;
  if (soname == "libmvec.so.1") return compare_versions(libc, "2.24") >= 0;
  return any_glob_matches(kManylinuxLibraries, soname);
}

std::string PlatformTag::limit_exceeded_by(std::string_view version) const {
  size_t mark = version.find('_');
  if (kind != kManylinux || mark == version.npos) return "";
  std::string family(version.substr(0, mark + 1));
  std::string_view number = version.substr(mark + 1), limit;
  if (number == "ABI_DT_RELR") number = "2.36";
  if (number.empty() || !is_digit(number[0])) return number == "PRIVATE" ? family + libc : "";
  // AArch64's first distribution had some later symbols, and its 2.26 is another than x86-64's.
  bool is_arm = cpu == "aarch64";
  std::string_view row_for = is_arm && libc == "2.26" ? "2.28" : std::string_view(libc);
  const auto* row = std::ranges::find_if(kManylinuxLimits, [&](const ManylinuxLimits& limits) {
    return compare_versions(limits.glibc, row_for) >= 0;
  });
  if (family == "GLIBC_") limit = is_arm && libc == "2.17" ? "2.18" : std::string_view(libc);
  if (row != std::end(kManylinuxLimits)) {
    if (family == "GLIBCXX_") limit = row->glibcxx;
    if (family == "CXXABI_") limit = row->cxxabi;
    if (family == "ZLIB_") limit = row->zlib;
    if (family == "GCC_" && cpu == "x86_64") limit = row->gcc;
  }
  return !limit.empty() && compare_versions(number, limit) > 0 ? family + std::string(limit) : "";
}

bool WheelTags::fits_python(const std::string& version, bool is_free_threaded) const {
  for (const std::string& python : pythons) {
    std::string wanted = version_in_tag(python);
    bool is_cpython = python.starts_with("cp");
    bool is_no_newer =
        wanted.starts_with(version_prefix(version, 1)) && compare_versions(wanted, version) <= 0;
    for (const std::string& abi : abis) {
      if (abi == "none" && (python.starts_with("py") ? is_no_newer : is_cpython && wanted == version))
        return true;
      if (is_cpython && is_no_newer && abi == (is_free_threaded ? "abi3t" : "abi3")) return true;
      if (is_cpython && wanted == version && abi.starts_with(python) &&
          contains(abi, "t") == is_free_threaded)
        return true;
    }
  }
  return false;
}

WheelTags tags_of_wheel(std::string_view path) {
  std::string name = lower_case(base_name(path));
  // A browser adds " (1)" to a second download.
  name = name.substr(0, std::min(name.rfind(".whl"), name.find(" (")));
  auto parts = split(name, "-");
  WheelTags tags;
  if (parts.size() < 5) return tags;
  for (std::string_view tag : words(parts[parts.size() - 3], ".")) tags.pythons.emplace_back(tag);
  for (std::string_view tag : words(parts[parts.size() - 2], ".")) tags.abis.emplace_back(tag);
  for (std::string_view tag : words(parts.back(), ".")) tags.platforms.push_back(parse_platform_tag(tag));
  return tags;
}

}  // namespace ldproof
