// Both tables were held to g_nv_name_released.h of NVIDIA's open kernel modules, release 595.
#include "system/gpu_models.h"

#include <cctype>
#include <tuple>

#include "base/text.h"

namespace ldproof {
namespace {

// Each chip has a range of its own. One model name may stand for chips of two generations.
constexpr std::tuple<uint64_t, uint64_t, const char*> kDeviceIds[] = {
    {0x15f0, 0x15ff, "sm_60"},  {0x1b00, 0x1d7f, "sm_61"},  {0x1d80, 0x1dff, "sm_70"},
    {0x1e00, 0x1fff, "sm_75"},  {0x2080, 0x20ff, "sm_80"},  {0x2180, 0x21ff, "sm_75"},
    {0x2200, 0x227f, "sm_86"},  {0x2300, 0x237f, "sm_90"},  {0x2400, 0x25ff, "sm_86"},
    {0x2680, 0x28ff, "sm_89"},  {0x2900, 0x297f, "sm_100"}, {0x2b80, 0x2dff, "sm_120"},
    {0x2e00, 0x2e7f, "sm_121"}, {0x2f00, 0x2f7f, "sm_120"}, {0x3180, 0x31ff, "sm_103"}};

// The first row that matches a word wins. A virtual GPU's name adds letters to its card's.
constexpr std::pair<std::string_view, const char*> kGpuModels[] = {
    {"GB10", "sm_121"},
    {"Blackwell 6000D", "sm_120"},
    {"B300* GB300*", "sm_103"},
    {"B100 B200* GB200*", "sm_100"},
    {"H100* H200* H800* H20 H20X GH200*", "sm_90"},
    {"Ada L2 L4 L20 L40*", "sm_89"},
    {"A100 A100[DX]* A800 A800D* AX800 A30 PG50[69]", "sm_80"},
    {"A10 A10[GM] A16 A2 A40 A[45]00 A[1-6][05]00 A4000H RTXA[56][05]00 [79]0HX", "sm_86"},
    {"T4 T4G T10 T10x T[456][05]0 T400E T[12][02]00 [345]0HX", "sm_75"},
    {"V100* GV100", "sm_70"},
    {"P40 P4", "sm_61"},
    {"P100 GP100", "sm_60"},
};
constexpr std::pair<std::string_view, const char*> kGeForceModels[] = {
    {"50?0", "sm_120"},
    {"40?0", "sm_89"},
    {"30?0* 2050 MX570", "sm_86"},
    {"20[678]0 16?0 T10 T10x MX[45]50", "sm_75"},
    {"10?0", "sm_61"}};

}  // namespace

std::string target_of_gpu(std::string_view model, uint64_t device_id) {
  for (auto [first, last, target] : kDeviceIds)
    if (device_id >= first && device_id <= last) return target;
  if (contains(model, "Quadro RTX") || contains(model, "TITAN RTX")) return "sm_75";
  if (contains(model, "RTX 3050 A")) return "sm_89";
  auto parts = words(model, " \t\r-");
  auto look_up = [&](const auto& table) -> std::string {
    for (auto [names, target] : table)
      for (std::string_view part : parts)
        if (any_glob_matches(names, part)) return target;
    return "";
  };
  return has(parts, "GeForce") ? look_up(kGeForceModels) : look_up(kGpuModels);
}

std::string target_of_typed_model(std::string_view model) {
  std::string capitals(model);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  for (const std::string& spelling : {std::string(model), capitals})
    if (std::string target = target_of_gpu(spelling, 0); !target.empty()) return target;
  // "RTX 4000" and "RTX 6000" name workstation cards of several generations.
  if (!any_glob_matches("*RTX*[2-5]0[5-9]0* *GTX*1[06][5-8]0*", capitals)) return "";
  return target_of_gpu("GeForce " + capitals.substr(capitals.find_first_of("12345")), 0);
}

bool is_consumer_gpu(std::string_view model) {
  return contains(model, "GeForce") || contains(model, "TITAN");
}

}  // namespace ldproof
