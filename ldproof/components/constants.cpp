#include "components/constants.h"

namespace ldproof {
namespace {

bool is_aarch64(const ElfFile& file) { return file.architecture().machine == EM_AARCH64; }

uint64_t little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i--;) value = value << 8 | static_cast<unsigned char>(bytes[i]);
  return value;
}

bool consume(std::string_view& code, std::string_view bytes) {
  bool present = code.starts_with(bytes);
  if (present) code.remove_prefix(bytes.size());
  return present;
}

// The 32-bit immediate after each occurrence of one of the opcodes.
std::vector<uint64_t> immediates_after(std::string_view code,
                                       std::initializer_list<std::string_view> opcodes) {
  std::vector<uint64_t> values;
  for (size_t at = 0; at < code.size(); ++at)
    for (std::string_view opcode : opcodes)
      if (code.substr(at).starts_with(opcode) && at + opcode.size() + 4 <= code.size())
        values.push_back(little_endian(code.substr(at + opcode.size(), 4)));
  return values;
}

// Follows movz and movk through straight-line AArch64 code.
struct Aarch64Walk {
  std::optional<uint64_t> registers[32];
  std::vector<uint64_t> built, stored;
  std::optional<uint64_t> returned;
  bool only_moves = true;

  explicit Aarch64Walk(std::string_view code) {
    for (size_t at = 0; at + 4 <= code.size(); at += 4)
      step(static_cast<uint32_t>(little_endian(code.substr(at, 4))));
  }

  void step(uint32_t instruction) {
    std::optional<uint64_t>& target = registers[instruction & 31];
    unsigned shift = 16 * (instruction >> 21 & 3), operation = instruction >> 23 & 0xff;
    uint64_t piece = uint64_t{instruction >> 5 & 0xffff} << shift;
    // Unoptimised code makes room on the stack, and saves its arguments there.
    if ((instruction & 0xbfc003ff) == 0x910003ff || (instruction & 0xbfc003e0) == 0xb90003e0) return;
    if (operation == 0xa5) {  // movz
      built.push_back(*(target = piece));
    } else if (operation == 0xe5 && target) {  // movk
      built.push_back(*(target = (*target & ~(uint64_t{0xffff} << shift)) | piece));
    } else if ((instruction & 0xfffffc00) == 0xb9000000) {  // str wN, [xM]
      if (target || (instruction & 31) == 31) stored.push_back(target.value_or(0));
      only_moves = false;
    } else if (instruction == 0xd65f03c0) {  // ret
      if (only_moves) returned = registers[0];
      only_moves = false;
    } else if ((instruction & 0xfffff01f) != 0xd503201f) {  // anything but a hint such as bti
      only_moves = false;
      if ((instruction >> 26 & 7) != 5) target.reset();  // branches write no register
    }
  }
};

}  // namespace

std::optional<uint64_t> returned_constant(const ElfFile& file, const Symbol& function) {
  std::string_view code = file.at(Address{function.value}, "a function").view().substr(0, 32);
  if (is_aarch64(file)) return Aarch64Walk(code).returned;
  if (file.architecture().machine != EM_X86_64) return std::nullopt;
  consume(code, "\xf3\x0f\x1e\xfa");        // endbr64
  if (consume(code, "\x55\x48\x89\xe5")) {  // push rbp; mov rbp, rsp
    // Unoptimised code first saves its first argument.
    if (consume(code, "\x89\x7d") || consume(code, "\x48\x89\x7d")) code.remove_prefix(!code.empty());
  }
  size_t width = consume(code, "\x48\xb8") ? 8 : consume(code, "\xb8") ? 4 : 0;
  if (!width || code.size() < width) return std::nullopt;
  uint64_t value = little_endian(code.substr(0, width));
  code.remove_prefix(width);
  consume(code, "\x5d");  // pop rbp
  return code.starts_with('\xc3') ? std::optional(value) : std::nullopt;
}

std::vector<uint64_t> stored_constants(const ElfFile& file, const Symbol& function) {
  constexpr size_t kShort = 96;
  std::string_view code = file.content_of(function).view();
  if (code.size() > kShort) return {};
  if (is_aarch64(file)) return Aarch64Walk(code).stored;
  // mov dword [rdi], [rsi] or, unoptimised, [rax].
  return immediates_after(code, {"\xc7\x07", "\xc7\x06", {"\xc7\x00", 2}});
}

std::vector<uint64_t> loose_constants(const ElfFile& file, const Symbol& function) {
  std::string_view code = file.content_of(function).view().substr(0, 4096);
  if (is_aarch64(file)) return Aarch64Walk(code).built;
  return immediates_after(code,
                          {"\xb8", "\xc7\x07", "\xc7\x06", "\xc7\x03", {"\xc7\x00", 2}, {"\xc7\x45\x00", 3}});
}

std::vector<uint64_t> unnamed_getter_constants(const ElfFile& file) {
  std::vector<uint64_t> values;
  if (file.architecture().machine != EM_X86_64) return values;
  find_marker(file, ".text", "\x48\x85\xff\x74", [&](std::string_view rest) {
    if (rest.size() >= 10 && rest.substr(1, 2) == "\xc7\x07" && rest.substr(7, 3) == "\x31\xc0\xc3")
      values.push_back(little_endian(rest.substr(3, 4)));
    return false;
  });
  return values;
}

}  // namespace ldproof
