#include "components/gpu_code.h"

#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <set>

namespace ldproof {
namespace {

// Magic, version 1 and the header's size.
constexpr std::string_view kContainerStart("\x50\xed\x55\xba\x01\x00\x10\x00", 8);
constexpr uint64_t kContainerHeader = 16, kSmallestEntry = 48;

// nvcc leaves such a cubin, for its default architecture, where a device link or a source has no kernel.
bool is_empty_cubin(const Bytes& cubin) {
  constexpr uint64_t kLargestEmpty = 8192;
  if (cubin.size() > kLargestEmpty || cubin.size() < sizeof(Elf64_Ehdr) || !cubin.view().starts_with(ELFMAG))
    return false;
  uint64_t table = cubin.u64(offsetof(Elf64_Ehdr, e_shoff)), count = cubin.u16(offsetof(Elf64_Ehdr, e_shnum));
  if (!count || !cubin.holds(table, count * sizeof(Elf64_Shdr))) return false;
  for (uint64_t i = 0; i < count; ++i)
    if (cubin.u64(table + i * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_flags)) & SHF_ALLOC) return false;
  return true;
}

// Adds the container that starts the bytes, and returns its size; 0 if it is not a whole one.
uint64_t add_container(const Bytes& bytes, GpuCode& code) {
  if (!bytes.view().starts_with(kContainerStart) || !bytes.holds(0, kContainerHeader) ||
      !bytes.holds(kContainerHeader, bytes.u64(8)))
    return 0;
  Bytes entries = bytes.slice(kContainerHeader, bytes.u64(8), "a fat binary");
  std::set<std::tuple<int, uint32_t, std::string_view>> found;
  bool has_cubins = false, has_contents = false;
  for (uint64_t at = 0; at < entries.size();) {
    if (!entries.holds(at, kSmallestEntry)) return 0;
    uint64_t kind = entries.u16(at), header = entries.u32(at + 4), payload = entries.u64(at + 8),
             flags = entries.u64(at + 40);
    if (header < kSmallestEntry || !entries.holds(at, header) || !entries.holds(at + header, payload))
      return 0;
    if (kind == 1 || kind == 2 || kind == 8)
      found.emplace(kind == 2 ? 0 : kind, entries.u32(at + 28),
                    flags & 0x100000   ? "a"
                    : flags & 0x200000 ? "f"
                                       : "");
    if (kind == 2) {
      has_cubins = true;
      has_contents = has_contents || !is_empty_cubin(entries.slice(at + header, payload, "a cubin"));
    }
    at += header + payload;
  }
  if (has_cubins && !has_contents) found.clear();
  Strings targets;
  for (auto [kind, number, suffix] : found)
    targets.push_back(fmt::format("{}_{}{}",
                                  kind == 0   ? "sm"
                                  : kind == 1 ? "compute"
                                              : "lto",
                                  number, suffix));
  if (!targets.empty()) {
    ++code[targets].containers;
    code[targets].bytes += entries.size();
  }
  return kContainerHeader + entries.size();
}

void search_for_containers(const ElfFile& file, const Bytes& data, GpuCode& code) {
  uint64_t done = 0;
  file.mapping().scan(data.view(), kContainerStart.size() - 1, [&](std::string_view piece) {
    uint64_t start = piece.data() - data.view().data(), end = start + piece.size();
    for (done = std::max(done, start); done < end;) {
      size_t hit = find_bytes(piece, kContainerStart, done - start);
      if (hit == piece.npos) break;
      done = start + hit;
      done += std::max<uint64_t>(add_container(data.from(done, "a fat binary"), code), 1);
    }
    return true;
  });
}

bool mostly_serves(const GpuCode& code, std::string_view gpu) {
  uint64_t served = 0, rest = 0;
  for (const auto& [targets, count] : code) (serves_gpu(targets, gpu) ? served : rest) += count.bytes;
  return served > rest;
}

}  // namespace

GpuCode read_gpu_code(const ElfFile& file, const Strings& gpus) {
  GpuCode code;
  const Section* section = file.section(".nv_fatbin");
  if (!section) return code;
  const Bytes& bytes = section->content;
  for (uint64_t at = 0; (at = bytes.view().find_first_not_of('\0', at)) != bytes.view().npos;) {
    uint64_t size = add_container(bytes.from(at, "a fat binary"), code);
    if (!size) return {};
    at += size;
  }
  if (!gpus.empty() &&
      std::all_of(gpus.begin(), gpus.end(), [&](const auto& gpu) { return mostly_serves(code, gpu); }))
    return code;
  // __nv_relfatbin is left out: it is the code before linking, and lists PTX that is never used.
  for (const char* name : {".rodata", ".lrodata", ".data", ".ldata"})
    if (const Section* data = file.section(name)) search_for_containers(file, data->content, code);
  return code;
}

// Machine code runs within its major architecture, and PTX on anything later. The suffix `a` ties either to
// one GPU, and `f` to one major architecture.
bool serves_gpu(const Strings& targets, std::string_view gpu) {
  auto number = [](std::string_view name) {
    name = name.substr(name.find('_') + 1);
    return parse_number(name.substr(0, name.find_first_of("af"))).value_or(0);
  };
  return std::any_of(targets.begin(), targets.end(), [&, wanted = number(gpu)](const std::string& target) {
    uint64_t built = number(target);
    if (target.ends_with('a')) return built == wanted;
    bool stays_in_major = target.starts_with("sm_") || target.ends_with('f');
    return built <= wanted && (!stays_in_major || built / 10 == wanted / 10);
  });
}

std::string normalise_gpu(std::string_view text) {
  std::string digits = lower_case(trim(text));
  if (digits.starts_with("sm")) digits.erase(0, digits.starts_with("sm_") ? 3 : 2);
  if (digits.ends_with('a') || digits.ends_with('f')) digits.pop_back();
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  uint64_t number = parse_number(digits).value_or(0);
  return number >= 20 && number < 1000 ? fmt::format("sm_{}", number) : "";
}

}  // namespace ldproof
