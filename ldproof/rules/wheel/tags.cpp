// Whether an installer would take the wheel for this interpreter and this system.
#include <fmt/core.h>

#include "base/path.h"
#include "findings/diagnosis.h"
#include "findings/wheel_evidence.h"

namespace ldproof {
namespace {

struct Misfit {
  Code code;
  std::string built_for, target;
};

std::string system_of(const PlatformTag& tag) {
  if (tag.text.starts_with("win")) return "Windows";
  return tag.text.starts_with("macosx") ? "macOS" : "another system";
}

std::optional<Misfit> platform_misfit(const PlatformTag& tag, const WheelEvidence& wheel) {
  if (tag.kind == PlatformTag::kOtherSystem)
    return Misfit{Code::kWrongArchitecture, system_of(tag), "is Linux"};
  if (wheel.cpu && !tag.admits(*wheel.cpu))
    return Misfit{Code::kWrongArchitecture, tag.cpu, "is " + architecture_name(*wheel.cpu)};
  if (tag.libc.empty() || wheel.libc.empty()) return std::nullopt;
  std::string libc = tag.kind == PlatformTag::kManylinux ? "glibc" : "musl";
  if (libc != wheel.libc) return Misfit{Code::kWrongArchitecture, libc, "has " + wheel.libc};
  if (wheel.libc_version.empty() || compare_versions(tag.libc, wheel.libc_version) <= 0) return std::nullopt;
  return Misfit{Code::kVersionMissing, fmt::format("{} {} or later", libc, tag.libc),
                fmt::format("has {} {}", libc, wheel.libc_version)};
}

std::optional<Misfit> misfit_of(const WheelEvidence& wheel) {
  const WheelTags& tags = wheel.tags;
  auto fits = [&](const PlatformTag& tag) { return !platform_misfit(tag, wheel); };
  if (std::ranges::none_of(tags.platforms, fits)) return platform_misfit(tags.platforms[0], wheel);
  const std::optional<Interpreter>& python = wheel.python;
  if (!python || python->version.empty() || tags.fits_python(python->version, python->is_free_threaded))
    return std::nullopt;
  return Misfit{
      Code::kPythonAbiMismatch, join(tags.pythons, ".") + "-" + join(tags.abis, "."),
      fmt::format("has Python {}{}", python->version, python->is_free_threaded ? ", free-threaded" : "")};
}

}  // namespace

void check_wheel_tags(const WheelEvidence& wheel, size_t first, Diagnoses& found) {
  std::optional<Misfit> misfit = wheel.tags.platforms.empty() ? std::nullopt : misfit_of(wheel);
  if (!misfit) return;
  std::string target = wheel.python ? wheel.python->path : "";
  Diagnosis diagnosis{misfit->code,
                      Severity::kError,
                      fmt::format("`{}` is tagged for {}, and the target {}", base_name(wheel.path),
                                  misfit->built_for, misfit->target),
                      wheel.path,
                      {{Subject::kTopic, "tags", target}}};
  diagnosis.causes = {{Cause::kWheelTag, wheel.path, target}};
  diagnosis.add_fact("effect", "pip refuses it as not supported on this platform");
  diagnosis.advise(
      "take the wheel that is built for this target, or name the one that it is for with --python or --root");
  // What its files then run into is the same fault.
  for (size_t i = first; i < found.size(); ++i)
    if (found[i].code == misfit->code) found[i].causes.push_back(diagnosis.causes[0]);
  found.push_back(std::move(diagnosis));
}

}  // namespace ldproof
