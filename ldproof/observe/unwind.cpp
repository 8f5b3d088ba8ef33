// libdw walks the frames by each file's .eh_frame, which stripping leaves in place.
#include "observe/unwind.h"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <set>

#include "base/path.h"
#include "base/tools.h"

namespace ldproof {
namespace {

constexpr size_t kMostFrames = 64, kFramesWithSource = 12;

#if defined(__x86_64__)
constexpr int kRegisterCount = 16, kStackRegister = 7;
#else
constexpr int kRegisterCount = 32, kStackRegister = 31;
#endif

struct MappedObject {
  const Object* object;
  uint64_t bias, start;
};

class Unwinder {
 public:
  Unwinder(const CapturedCrash& captured, const Process& process, const Strings& changed_files)
      : captured_(captured), files_(process.system().files), state_(captured.state) {
    for (const Object& object : process.objects()) {
      auto bias = captured.biases.find(&object == &process[0] ? "" : object.path);
      if (bias == captured.biases.end() || !object.elf || has(changed_files, object.realpath)) continue;
      for (const Segment& segment : object.elf->segments())
        if (uint64_t start = bias->second + segment.address;
            segment.type == PT_LOAD && (segment.flags & PF_X))
          code_[start + segment.memory_size] = {&object, bias->second, start};
    }
  }

  // A call through a bad pointer has left only its return address.
  bool undo_bad_call() {
    if (object_at(state_.pc) || state_.address != state_.pc) return false;
#if defined(__x86_64__)
    state_.pc = word_at(state_.registers[kStackRegister]).value_or(1) - 1;
    state_.registers[kStackRegister] += 8;
#else
    state_.pc = state_.registers[30] - 1;
#endif
    return true;
  }

  std::vector<StackFrame> walk() {
    static const Dwfl_Callbacks kOwnFilesOnly = {.find_debuginfo = [](auto...) { return -1; }};
    static const Dwfl_Thread_Callbacks kFromTheCopy = {
        .next_thread = [](Dwfl*, void* self, void** thread) -> pid_t {
          return !std::exchange(*thread, self);
        },
        .memory_read = read_word,
        .set_initial_registers = set_registers};
    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&kOwnFilesOnly), dwfl_end);
    if (!session) return {};
    report_files(session.get());
    if (dwfl_attach_state(session.get(), nullptr, 1, &kFromTheCopy, this))
      dwfl_getthread_frames(session.get(), 1, take_frame, this);
    if (addresses_.empty()) addresses_.push_back(state_.pc);

    std::vector<StackFrame> frames;
    for (uint64_t address : addresses_)
      frames.push_back(describe(session.get(), address, frames.size() < interrupted_ + kFramesWithSource));
    if (interrupted_ && is_raised_again(frames))
      frames.erase(frames.begin(),
                   frames.begin() + std::ssize(frames) - std::ssize(addresses_) + interrupted_);
    return frames;
  }

 private:
  const MappedObject* object_at(uint64_t address) const {
    auto found = code_.upper_bound(address);
    return found != code_.end() && found->second.start <= address ? &found->second : nullptr;
  }

  std::optional<uint64_t> word_at(uint64_t address) const {
    Bytes stack(captured_.stack, "the stack");
    if (address < state_.stack_start || !stack.holds(address - state_.stack_start, 8)) return std::nullopt;
    return stack.u64(address - state_.stack_start);
  }

  // Each takes a descriptor, so only those that the thread points into are opened.
  void report_files(Dwfl* session) const {
    std::set<const Object*> reported;
    auto report = [&](uint64_t address) {
      constexpr uint64_t kWithoutSignature = (uint64_t{1} << 48) - 1;  // AArch64 signs return addresses
      const MappedObject* mapped = object_at(address & kWithoutSignature);
      if (!mapped || !reported.insert(mapped->object).second) return;
      std::string path = files_.host_path(mapped->object->realpath);
      dwfl_report_elf(session, path.c_str(), path.c_str(), -1, mapped->bias, true);
    };
    report(state_.pc);
    for (uint64_t value : state_.registers) report(value);
    for (uint64_t at = state_.stack_start & -uint64_t{8}, i = 0; i <= captured_.stack.size() / 8;
         ++i, at += 8)
      report(word_at(at).value_or(0));
    dwfl_report_end(session, nullptr, nullptr);
  }

  static bool read_word(Dwfl*, Dwarf_Addr address, Dwarf_Word* result, void* self) {
    std::optional<uint64_t> word = static_cast<Unwinder*>(self)->word_at(address);
    *result = word.value_or(0);
    return word.has_value();
  }

  static bool set_registers(Dwfl_Thread* thread, void* self) {
    const audit::CrashState& state = static_cast<Unwinder*>(self)->state_;
    dwfl_thread_state_register_pc(thread, state.pc);
    return dwfl_thread_state_registers(thread, 0, kRegisterCount, state.registers);
  }

  static int take_frame(Dwfl_Frame* frame, void* argument) {
    Unwinder& self = *static_cast<Unwinder*>(argument);
    Dwarf_Addr address = 0;
    bool is_exact = false;  // and not a return address, which may lie past the end of its function
    if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
    if (is_exact) self.interrupted_ = self.addresses_.size();
    self.addresses_.push_back(address - !is_exact);
    // Past code in no file, libdw could only guess.
    return self.addresses_.size() < kMostFrames && self.object_at(address - !is_exact) ? DWARF_CB_OK
                                                                                       : DWARF_CB_ABORT;
  }

  // A handler that reports a crash ends by raising a signal itself. Its frames say nothing of the crash.
  bool is_raised_again(const std::vector<StackFrame>& frames) const {
    if (!captured_.sender) return false;
    if (captured_.signal != SIGABRT || state_.has_faulted) return true;
    return std::ranges::any_of(std::span(frames).subspan(interrupted_),
                               [](const StackFrame& frame) { return frame.function == "abort"; });
  }

  StackFrame describe(Dwfl* session, uint64_t address, bool with_source) const {
    const MappedObject* mapped = object_at(address);
    if (!mapped) return {.offset = address};
    StackFrame frame{mapped->object->realpath, address - mapped->bias};
    Dwfl_Module* module = dwfl_addrmodule(session, address);
    if (!module) return frame;
    GElf_Off within = 0;
    GElf_Sym symbol = {};
    const char* name = dwfl_module_addrinfo(module, address, &within, &symbol, nullptr, nullptr, nullptr);
    if (name && within < symbol.st_size) frame.function = split(name, "@")[0];
    Dwfl_Line* line = with_source && mapped->object->elf->section(".debug_line")
                          ? dwfl_module_getsrc(module, address)
                          : nullptr;
    int number = 0;
    if (const char* file = line ? dwfl_lineinfo(line, nullptr, &number, nullptr, nullptr, nullptr) : nullptr)
      frame.source = fmt::format("{}:{}", base_name(file), number);
    return frame;
  }

  const CapturedCrash& captured_;
  const FileSystem& files_;
  audit::CrashState state_;
  std::map<uint64_t, MappedObject> code_;  // by the end of each executable segment
  std::vector<uint64_t> addresses_;
  size_t interrupted_ = 0;  // the outermost frame that a signal handler was called over
};

// "   11a9:\tvmulph %zmm0,%zmm0,%zmm0".
std::string mnemonic_at(const StackFrame& frame) {
  constexpr uint64_t kLongestInstruction = 16;
  ToolOutput output =
      run_tool({"objdump", "-d", "--no-show-raw-insn", fmt::format("--start-address={}", frame.offset),
                fmt::format("--stop-address={}", frame.offset + kLongestInstruction), frame.path});
  for (std::string_view line : words(output.text, "\n"))
    if (auto parts = words(line);
        parts.size() > 1 && parts[0] == fmt::format("{:x}:", frame.offset) && parts[1] != "(bad)")
      return std::string(parts[1]);
  return "";
}

}  // namespace

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return "SIG" + (name ? name : std::to_string(signal));
}

Crash unwind(const CapturedCrash& captured, const Process& process, const Strings& changed_files) {
  constexpr uint64_t kNearTheStackPointer = 1 << 16;
  const audit::CrashState& state = captured.state;
  Crash crash{.signal = signal_name(captured.signal),
              .was_sent_by_another = captured.sender && captured.sender != captured.pid};
  Unwinder unwinder(captured, process, changed_files);
  if (state.has_address && !crash.was_sent_by_another) {
    uint64_t top = state.registers[kStackRegister];
    crash.address = state.address;
    crash.has_overflowed_stack =
        std::max(top, state.address) - std::min(top, state.address) < kNearTheStackPointer;
  }
  if (captured.signal == SIGSEGV && !captured.sender) crash.called_bad_address = unwinder.undo_bad_call();
  crash.frames = unwinder.walk();
  if (captured.signal == SIGILL && !crash.frames.empty() && !crash.frames[0].path.empty())
    crash.instruction = mnemonic_at(crash.frames[0]);
  return crash;
}

}  // namespace ldproof
