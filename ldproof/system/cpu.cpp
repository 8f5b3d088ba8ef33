#include "system/cpu.h"

#include <sys/auxv.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>

#include "base/text.h"

namespace ldproof {
namespace {

#if defined(__x86_64__)

enum CpuWord { kLeaf1Ecx, kLeaf7Ebx, kExtendedEcx, kSavedState, kIsIntel, kCpuWordCount };

struct CpuFeature {
  std::string_view name;
  CpuWord word;
  int bit;
  int level;
};

// The levels of the x86-64 psABI, under the names that GLIBC_TUNABLES uses.
constexpr CpuFeature kCpuFeatures[] = {
    {"SSE3", kLeaf1Ecx, 0, 2},      {"SSSE3", kLeaf1Ecx, 9, 2},     {"CMPXCHG16B", kLeaf1Ecx, 13, 2},
    {"SSE4_1", kLeaf1Ecx, 19, 2},   {"SSE4_2", kLeaf1Ecx, 20, 2},   {"POPCNT", kLeaf1Ecx, 23, 2},
    {"LAHF64", kExtendedEcx, 0, 2}, {"FMA", kLeaf1Ecx, 12, 3},      {"MOVBE", kLeaf1Ecx, 22, 3},
    {"OSXSAVE", kLeaf1Ecx, 27, 3},  {"AVX", kLeaf1Ecx, 28, 3},      {"F16C", kLeaf1Ecx, 29, 3},
    {"BMI1", kLeaf7Ebx, 3, 3},      {"AVX2", kLeaf7Ebx, 5, 3},      {"BMI2", kLeaf7Ebx, 8, 3},
    {"LZCNT", kExtendedEcx, 5, 3},  {"YMM", kSavedState, 2, 3},     {"AVX512F", kLeaf7Ebx, 16, 4},
    {"AVX512DQ", kLeaf7Ebx, 17, 4}, {"AVX512CD", kLeaf7Ebx, 28, 4}, {"AVX512BW", kLeaf7Ebx, 30, 4},
    {"AVX512VL", kLeaf7Ebx, 31, 4}, {"ZMM", kSavedState, 7, 4},
};

// Each cpuid traps to the hypervisor on a virtual machine, so ask once and sparingly.
std::array<unsigned, kCpuWordCount> read_cpu_words() {
  std::array<unsigned, kCpuWordCount> found{};
  unsigned highest, a, b, c, d;
  __cpuid(0, highest, b, c, d);
  found[kIsIntel] = b == signature_INTEL_ebx;
  __cpuid(1, a, b, found[kLeaf1Ecx], d);
  if (highest >= 7) __cpuid_count(7, 0, a, found[kLeaf7Ebx], c, d);
  __cpuid(0x80000001, a, b, found[kExtendedEcx], d);
  if (found[kLeaf1Ecx] & bit_OSXSAVE) asm("xgetbv" : "=a"(found[kSavedState]), "=d"(d) : "c"(0));
  return found;
}

void detect(Cpu& cpu, std::string_view masked_features) {
  static const auto kWords = read_cpu_words();
  auto masked = words(masked_features, ",");
  cpu.level = 4;
  for (const auto& feature : kCpuFeatures)
    if (!(kWords[feature.word] >> feature.bit & 1) || has(masked, "-" + std::string(feature.name)))
      cpu.level = std::min(cpu.level, feature.level - 1);
  // glibc names platforms for Intel alone: sysdeps/x86/cpu-features.c, init_cpu_features.
  if (kWords[kIsIntel] && cpu.level >= 3) cpu.platform = "haswell";
  cpu.avx512_1 = kWords[kIsIntel] && cpu.level == 4;
}

#else

void detect(Cpu& cpu, std::string_view) { cpu.atomics = getauxval(AT_HWCAP) & HWCAP_ATOMICS; }

#endif

}  // namespace

Cpu describe_cpu(const Architecture& architecture, std::string_view masked_features) {
  Cpu cpu;
  if (architecture.machine == EM_X86_64) cpu.platform = "x86_64";
  if (architecture.machine == EM_AARCH64) cpu.platform = "aarch64";
  if (architecture.machine == EM_386) cpu.platform = "i686";
  if (architecture == host_architecture()) detect(cpu, masked_features);
  return cpu;
}

}  // namespace ldproof
