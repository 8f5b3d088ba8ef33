#include "linker/initialisers.h"

#include <map>
#include <set>

#include "linker/x86.h"

namespace ldproof {
namespace {

// Walks from .init_array through calls only. A function whose address is taken, such as the kernel being
// registered, runs later and is not followed.
class ObjectWalk {
 public:
  explicit ObjectWalk(const ObjectFile& object) : object_(object), symbols_(*object.elf) {
    for (size_t index = 0; index < symbols_.count(); ++index)
      if (Symbol symbol = symbols_[index]; symbol.type == STT_FUNC && symbol.defined())
        unvisited_[{symbol.section, symbol.value}] = symbol;
  }

  InitialiserReach from(const std::vector<uint32_t>& tables) {
    for (uint32_t table : tables)
      for (const SectionRelocation& entry : object_.relocations_of(table))
        call(symbols_[entry.symbol], entry.addend.value_or(0));
    while (!pending_.empty()) {
      Symbol function = pending_.back();
      pending_.pop_back();
      visit(function);
    }
    return reach_;
  }

 private:
  void enter(uint32_t section, uint64_t offset) {
    // The cold part of a function is entered in its middle.
    auto after = unvisited_.upper_bound({section, offset});
    if (after == unvisited_.begin()) return;
    const Symbol& function = (--after)->second;
    if (function.section != section || offset >= function.value + function.size) return;
    pending_.push_back(function);
    unvisited_.erase(after);
  }

  void call(const Symbol& target, int64_t offset) {
    if (target.defined()) {
      enter(target.section, target.value + (target.type == STT_SECTION ? offset : 0));
    } else {
      add_unique(reach_.outside_calls, target.name);
    }
  }

  void visit(const Symbol& function) {
    auto [slot, is_new] = relocations_.try_emplace(function.section);
    if (is_new)
      for (const SectionRelocation& relocation : object_.relocations_of(function.section))
        slot->second[relocation.offset] = relocation;
    const auto& patches = slot->second;
    for (auto at = patches.lower_bound(function.value);
         at != patches.end() && at->first < function.value + function.size; ++at)
      if (Symbol used = symbols_[at->second.symbol];
          used.name.starts_with("_ZZ") && used.binding != STB_LOCAL && object_.is_mergeable(used) &&
          used.type == STT_OBJECT && object_.elf->sections()[used.section].flags & SHF_WRITE)
        add_unique(reach_.shared_statics, used.name);

    auto branch = [&](uint64_t field, int64_t bias, uint64_t local_target) {
      auto patch = patches.find(field);
      patch == patches.end() ? enter(function.section, local_target)
                             : call(symbols_[patch->second.symbol], patch->second.addend.value_or(0) + bias);
    };
    std::string_view code = object_.code_of(function);
    if (object_.elf->architecture().machine == EM_AARCH64) {
      for (size_t at = 0; at + 4 <= code.size(); at += 4)
        if (uint32_t word = Bytes(code, object_.name).u32(at); (word & 0x7c000000) == 0x14000000)  // B and BL
          branch(function.value + at, 0, function.value + at + (static_cast<int32_t>(word << 6) >> 4));
      return;
    }
    for (size_t at = 0; std::optional<X86Instruction> step = decode_x86(code.substr(at));) {
      at += step->length;
      uint64_t end = function.value + at;
      if (step->distance) branch(step->length > 4 ? end - 4 : end - 1, 4, end + *step->distance);
    }
  }

  const ObjectFile& object_;
  StaticSymbols symbols_;
  std::map<std::pair<uint32_t, uint64_t>, Symbol> unvisited_;
  std::map<uint32_t, std::map<uint64_t, SectionRelocation>> relocations_;
  std::vector<Symbol> pending_;
  InitialiserReach reach_;
};

// A linked library may be stripped, so its code is followed jump by jump, through the PLT to the GOT.
class LibraryWalk {
 public:
  explicit LibraryWalk(const ElfFile& library) : library_(library) {
    for (auto [tag, size_tag] : {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
      Section table{.type = SHT_RELA};
      table.content = library.table(tag, "relocations")
                          .slice(0, library.dynamic().find(size_tag).value_or(0), "relocations");
      for (const SectionRelocation& relocation : read_section_relocations(library, table))
        if (relocation.symbol || relocation.offset - first_ < size_) slots_[relocation.offset] = relocation;
    }
  }

  InitialiserReach walk() {
    Bytes table = library_.at(Address{first_}, "the initialisers");
    for (uint64_t at = 0; at < size_; at += 8)
      slots_.contains(first_ + at) ? through(first_ + at) : pending_.push_back(table.u64(at));
    // Enough for thousands of registrations, and a bound on the time.
    for (size_t steps_left = 1 << 20; !pending_.empty();) {
      uint64_t address = pending_.back();
      pending_.pop_back();
      for (; steps_left && visited_.insert(address).second; --steps_left)
        if (!step(address)) break;
    }
    std::set<uint32_t> mentioned;
    for (const auto& [address, relocation] : slots_) mentioned.insert(relocation.symbol);
    for (uint32_t index = 1, count = library_.symbols().count(); index < count; ++index)
      if (Symbol symbol = library_.symbols()[index];
          symbol.exported() && symbol.type == STT_FUNC && symbol.binding == STB_GLOBAL)
        reach_.other_functions +=
            !mentioned.contains(index) && symbol.name != "_init" && symbol.name != "_fini";
    return reach_;
  }

 private:
  // Returns whether execution goes on at the new `address`.
  bool step(uint64_t& address) {
    std::optional<X86Instruction> instruction = decode_x86(library_.at(Address{address}, "code").view());
    if (!instruction) return false;
    address += instruction->length;
    if (instruction->distance) {
      uint64_t target = address + *instruction->distance;
      instruction->through_memory ? through(target) : pending_.push_back(target);
      if (instruction->flow == X86Instruction::kCall && never_returns(target, instruction->through_memory))
        return false;
    }
    return instruction->flow != X86Instruction::kJump && instruction->flow != X86Instruction::kStop;
  }

  // Going on after such a call would run into the next function.
  bool never_returns(uint64_t target, bool is_slot) const {
    for (int steps = 0; !is_slot && steps < 2; ++steps) {  // a PLT entry: perhaps ENDBR64, then the jump
      std::optional<X86Instruction> instruction = decode_x86(library_.at(Address{target}, "code").view());
      if (!instruction) return false;
      is_slot = instruction->through_memory;
      target += instruction->length + (is_slot ? instruction->distance.value_or(0) : 0);
    }
    auto slot = slots_.find(target);
    return is_slot && slot != slots_.end() &&
           any_glob_matches(
               "abort exit _exit __stack_chk_fail __assert_fail __cxa_*throw* _Unwind_Resume _ZSt9terminatev "
               "_ZSt*__throw_*",
               library_.symbols()[slot->second.symbol].name);
  }

  void through(uint64_t address) {
    auto slot = slots_.find(address);
    if (slot == slots_.end()) return;
    Symbol target = library_.symbols()[slot->second.symbol];
    if (target.defined() || !slot->second.symbol) {
      pending_.push_back(target.value + slot->second.addend.value_or(0));
    } else {
      add_unique(reach_.outside_calls, target.name);
    }
  }

  const ElfFile& library_;
  uint64_t first_ = library_.dynamic().find(DT_INIT_ARRAY).value_or(0);
  uint64_t size_ = library_.dynamic().find(DT_INIT_ARRAYSZ).value_or(0);
  std::map<uint64_t, SectionRelocation> slots_;
  std::set<uint64_t> visited_;
  std::vector<uint64_t> pending_;
  InitialiserReach reach_;
};

}  // namespace

InitialiserReach initialiser_reach(const ObjectFile& object) {
  std::vector<uint32_t> tables;
  const std::vector<Section>& sections = object.elf->sections();
  // An initialiser within a group belongs to an inline variable, and every user of that has its own.
  for (uint32_t index = 0; index < sections.size(); ++index)
    if ((sections[index].type == SHT_INIT_ARRAY || sections[index].name.starts_with(".ctors")) &&
        !(sections[index].flags & SHF_GROUP))
      tables.push_back(index);
  uint16_t machine = object.elf->architecture().machine;
  if (tables.empty() || (machine != EM_X86_64 && machine != EM_AARCH64)) return {};
  InitialiserReach reach = ObjectWalk(object).from(tables);
  std::vector<std::string_view> mentioned = object.referenced_names();
  for (const Symbol& symbol : object.globals)
    reach.other_functions += symbol.type == STT_FUNC && object.is_strong(symbol) &&
                             !std::binary_search(mentioned.begin(), mentioned.end(), symbol.name);
  return reach;
}

InitialiserReach initialiser_reach(const ElfFile& library) {
  return library.architecture() == Architecture{EM_X86_64} ? LibraryWalk(library).walk() : InitialiserReach();
}

}  // namespace ldproof
