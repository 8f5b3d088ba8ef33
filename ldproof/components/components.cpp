#include "components/components.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "components/constants.h"

namespace ldproof {
namespace {

// "2.36" from "2.36.\n"; empty without at least two parts.
std::string leading_version(std::string_view text) {
  text = text.substr(0, text.find_first_not_of("0123456789."));
  while (text.ends_with('.')) text.remove_suffix(1);
  return contains(text, ".") && is_digit(text[0]) ? std::string(text) : "";
}

// Noise among the constants is sifted by the SONAME's major; two different survivors mean "unknown".
std::string only_version(const ElfFile& file, const std::vector<uint64_t>& constants, VersionDecoder decode,
                         bool must_fit_soname) {
  std::string major = std::string(LibraryName(file.soname()).major()) + ".";
  Strings versions;
  for (uint64_t constant : constants)
    if (std::string version = decode(constant);
        !version.empty() && (!must_fit_soname || version.starts_with(major)))
      add_unique(versions, version);
  return versions.size() == 1 ? versions[0] : "";
}

Component read_from_symbol(const ElfFile& file, const VersionSource& source) {
  std::optional<Symbol> symbol = file.symbols().find(source.text);
  if (!symbol) return {};
  std::string constant = fmt::format("constant in {}", source.text),
              variable = fmt::format("exported variable {}", source.text);
  Bytes content = file.content_of(*symbol);
  switch (source.kind) {
    case VersionSource::kStored: {
      auto stored = stored_constants(file, *symbol);
      return {"", only_version(file, stored, source.decode, false), constant};
    }
    case VersionSource::kStoredPair: {
      auto stored = stored_constants(file, *symbol);
      bool fits = stored.size() == 2 && std::to_string(stored[0]) == LibraryName(file.soname()).major();
      return {"", fits ? fmt::format("{}.{}", stored[0], stored[1]) : "", constant};
    }
    case VersionSource::kReturned:
      return {"", source.decode(returned_constant(file, *symbol).value_or(0)), constant};
    case VersionSource::kWithinGetter:
      return {"", only_version(file, loose_constants(file, *symbol), source.decode, true), constant};
    case VersionSource::kNumber:
      return {"", content.size() >= 4 ? source.decode(content.word(0, content.size() >= 8)) : "", variable};
    default: return {"", leading_version(content.view()), variable};
  }
}

Component read_version(const ElfFile& file, const std::string& realpath, const VersionSource& source) {
  switch (source.kind) {
    case VersionSource::kNone: return {};
    case VersionSource::kMarker: {
      Component found;
      find_marker(file, ".rodata", source.text, [&](std::string_view rest) {
        std::string version = leading_version(rest);
        if (!version.empty() && rest.substr(version.size()).starts_with(source.suffix))
          found = {"", version, fmt::format("string \"{}{}{}\"", source.text, version, source.suffix)};
        return !found.version.empty();
      });
      return found;
    }
    case VersionSource::kUnnamedGetter:
      return {"", only_version(file, unnamed_getter_constants(file), source.decode, true),
              "constant in its version function"};
    case VersionSource::kNewestVersion: {
      std::string version(file.symbols().newest_version(source.text));
      return {"", version, fmt::format("newest symbol version {}{}", source.text, version)};
    }
    case VersionSource::kFileName: return {"", leading_version(LibraryName(realpath).version), "file name"};
    default: return read_from_symbol(file, source);
  }
}

// "1:14.0.6-12" is release 14.0.6 in a distribution's wrapping.
std::string upstream_version(const Package& package) {
  if (package.manager == "pip" || package.manager == "conda") return package.version;
  std::string version = package.version.substr(package.version.find(':') + 1);
  return version.substr(0, version.find_first_of("-+~"));
}

}  // namespace

const ComponentRule* Components::rule(std::string_view path) const {
  const ElfFile* file = system_.elf(path);
  if (!file) return nullptr;
  return rules_.get(system_.files.status(path).id, [&]() -> const ComponentRule* {
    std::string name =
        file->soname().empty() ? base_name(system_.files.realpath(path)) : std::string(file->soname());
    try {
      for (const ComponentRule& rule : catalogue())
        if (any_glob_matches(rule.sonames, name) &&
            (rule.exports.empty() || file->symbols().find(rule.exports)))
          return &rule;
    } catch (const Malformed&) {
      // A file with damaged tables is identified as nothing.
    }
    return nullptr;
  });
}

bool Components::has_trait(std::string_view path, Trait trait) const {
  const ComponentRule* known = rule(path);
  return known && (known->traits & trait);
}

const std::optional<Component>& Components::identify(std::string_view path) const {
  static const std::optional<Component> kUnknown;
  const ComponentRule* known = rule(path);
  if (!known) return kUnknown;
  const FileStatus& status = system_.files.status(path);
  return identities_.get(status.id, [&]() -> std::optional<Component> {
    std::string name(known->name);
    if (is_stub(path)) return Component{name, "", "a link-time stub"};
    for (const VersionSource& source : known->sources) {
      try {
        Component found = read_version(*system_.elf(path), status.realpath, source);
        // libcuda.so.1.1, as on Jetson, is no driver's release.
        if ((known->traits & kDriver) && compare_versions(found.version, "100") < 0) continue;
        if (!found.version.empty()) return Component{name, found.version, found.evidence};
      } catch (const Malformed&) {
        continue;
      }
    }
    const Claim& claim = packages_.owner(path);
    if (claim.package && claim.size.value_or(status.size) == status.size &&
        any_glob_matches(known->packages, claim.package->manager == "pip"
                                              ? normalise_package_name(claim.package->name)
                                              : claim.package->name))
      return Component{name, upstream_version(*claim.package), "package " + claim.package->name, true};
    return Component{name, "", "neither the file nor a package states a version"};
  });
}

bool Components::is_of_absent_driver(std::string_view soname) const {
  const ComponentRule* known = rule_for_name(soname);
  return known && (known->traits & kDriver) && !system_.files.is_folder("/proc/driver/nvidia");
}

bool Components::is_stub(std::string_view path) const {
  if (!has_trait(path, kDriver)) return false;
  const ElfFile& file = *system_.elf(path);
  auto returns = [&](std::string_view function, uint64_t error) {
    std::optional<Symbol> symbol = file.symbols().find(function);
    return symbol && returned_constant(file, *symbol) == error;
  };
  constexpr uint64_t kStubLibrary = 34;  // CUDA_ERROR_STUB_LIBRARY
  try {
    if (returns("cuInit", kStubLibrary))
      return !file.symbols().find("cuDriverGetVersion") || returns("cuDriverGetVersion", kStubLibrary);
    // NVML's stub is not so regular, but it says what it is.
    bool warns = false;
    if (file.symbols().find("nvmlInit_v2") && file.bytes().size() < (256 << 10))
      find_marker(file, ".rodata", "stub", [&](std::string_view) { return warns = true; });
    return warns;
  } catch (const Malformed&) {
    return false;
  }
}

}  // namespace ldproof
