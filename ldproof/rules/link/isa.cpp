// An inline function that was compiled for two CPU levels, of which the linker kept the higher.
#include <fmt/core.h>

#include "base/error.h"
#include "elf/demangle.h"
#include "linker/disassembly.h"
#include "linker/x86.h"
#include "rules/link/link_context.h"

namespace ldproof::linking {
namespace {

struct CopyPair {
  Definition kept, lost;
  VectorUse kept_use, lost_use;
};

// The copies that differ, where the loser's object calls the function and the winner might hold AVX.
std::vector<CopyPair> suspect_copies(const Link& link) {
  std::vector<CopyPair> pairs;
  std::map<const ObjectFile*, std::vector<std::string_view>> references;
  std::unordered_map<const Symbol*, bool> might_be_wide;
  for (const Definition& lost : link.repeated_definitions()) {
    const LinkSymbol* entry = lost.symbol->type == STT_FUNC ? link.symbol(lost.symbol->name) : nullptr;
    if (!entry || !lost.object->is_mergeable(*lost.symbol)) continue;
    const Definition& kept = entry->definition;
    std::string_view code = kept.object->code_of(*kept.symbol);
    if (!kept.object->is_mergeable(*kept.symbol) || code == lost.object->code_of(*lost.symbol)) continue;
    auto [verdict, is_new] = might_be_wide.try_emplace(kept.symbol);
    if (is_new) verdict->second = !kept.object->elf->is64() || may_use_avx(code);
    if (!verdict->second) continue;
    auto [names, is_unread] = references.try_emplace(lost.object);
    if (is_unread) names->second = lost.object->referenced_names();
    if (std::binary_search(names->second.begin(), names->second.end(), lost.symbol->name))
      pairs.push_back({kept, lost});
  }
  return pairs;
}

class LeakJudge {
 public:
  explicit LeakJudge(LinkContext& c) : subject_(c) {
    if (!c.output) return;
    StaticSymbols symbols(*c.output);
    for (size_t index = 0; index < symbols.count(); ++index)
      sizes_in_output_[symbols[index].name] = symbols[index].size;
  }

  bool is_leak(const CopyPair& pair) {
    if (pair.kept_use.level <= pair.lost_use.level) return false;
    // The output has the last word: the function may have been collected, or another copy kept.
    auto in_output = sizes_in_output_.find(pair.kept.symbol->name);
    if (in_output == sizes_in_output_.end() ? subject_.output && !sizes_in_output_.empty()
                                            : in_output->second != pair.kept.symbol->size)
      return false;
    if (pair.lost_use.has_plain_sse && pair.lost_use.level == VectorLevel::kBaseline) return true;
    // Otherwise the caller's copy may only be less optimised, and its object built for the same CPU.
    const Strings &wide = subject_.debug_info(*pair.kept.object->elf).machine_flags,
                  &own = subject_.debug_info(*pair.lost.object->elf).machine_flags;
    if (!wide.empty() && !own.empty() &&
        std::ranges::all_of(wide, [&](const std::string& flag) { return has(own, flag); }))
      return false;
    return level_of(*pair.lost.object) < pair.kept_use.level;
  }

 private:
  VectorLevel level_of(const ObjectFile& object) {
    auto [level, is_new] = levels_.try_emplace(&object, VectorLevel::kBaseline);
    std::vector<std::string_view> pieces;
    for (const Section& section : object.elf->sections())
      if (is_new && section.flags & SHF_EXECINSTR &&
          (!object.elf->is64() || may_use_avx(section.content.view())))
        pieces.push_back(section.content.view());
    if (!pieces.empty())
      for (const VectorUse& use : disassemble(pieces, object.elf->is64(), subject_.link.line()))
        level->second = std::max(level->second, use.level);
    return level->second;
  }

  LinkContext& subject_;
  std::unordered_map<std::string_view, uint64_t> sizes_in_output_;
  std::map<const ObjectFile*, VectorLevel> levels_;
};

Diagnosis describe_leaks(const LinkContext& c, const std::vector<CopyPair>& leaks) {
  constexpr size_t kMostListed = 8;
  const CopyPair& first = leaks[0];
  const ObjectFile& wide = *first.kept.object;
  Diagnosis diagnosis{
      .code = Code::kIsaLeak,
      .severity = Severity::kWarning,
      .message = fmt::format("the linker keeps the {0} copy of `{1}` from `{2}`, so `{3}` now needs {0} too",
                             vector_level_name(first.kept_use.level), demangle(first.kept.symbol->name),
                             wide.name, first.lost.object->name),
      .culprit = wide.input->archive ? wide.input->path : wide.name};
  const Input* last_caller = wide.input;
  for (const CopyPair& leak : leaks) {
    if (diagnosis.facts.size() < kMostListed)
      diagnosis.add_line(fmt::format("{} calls `{}`, whose kept copy has `{}`", leak.lost.object->name,
                                     demangle(leak.kept.symbol->name), leak.kept_use.example));
    if (leak.lost.object->input->position > last_caller->position) last_caller = leak.lost.object->input;
  }
  diagnosis.add_fact("", fmt::format("on a CPU without {} the call ends in SIGILL",
                                     vector_level_name(first.kept_use.level)));
  diagnosis.advise(
      "give each CPU level its own copy: make the function `static`, or put it "
      "in a namespace named for the level");
  if (c.command && last_caller != wide.input)
    if (Strings moved = c.command->moving_after(c.link.word_for(*wide.input), c.link.word_for(*last_caller));
        !moved.empty())
      diagnosis.offer(relink(
          fmt::format("or link `{}` last, so that the plain copy is kept", c.link.word_for(*wide.input)),
          moved));
  return diagnosis;
}

}  // namespace

void find_isa_leaks(LinkContext& c) {
  const std::optional<Architecture>& architecture = c.link.architecture();
  if (!architecture || (architecture->machine != EM_X86_64 && architecture->machine != EM_386)) return;
  std::vector<CopyPair> pairs = suspect_copies(c.link);
  if (pairs.empty()) return;
  std::map<std::string_view, size_t> positions;
  std::vector<std::string_view> pieces;
  auto position_of = [&](const Definition& copy) {
    auto [slot, is_new] = positions.try_emplace(copy.object->code_of(*copy.symbol), pieces.size());
    if (is_new) pieces.push_back(slot->first);
    return slot->second;
  };
  for (const CopyPair& pair : pairs)
    for (const Definition& copy : {pair.kept, pair.lost}) position_of(copy);

  std::map<std::string, std::vector<CopyPair>> by_winner;
  try {
    std::vector<VectorUse> uses = disassemble(pieces, architecture->machine == EM_X86_64, c.link.line());
    LeakJudge judge(c);
    for (CopyPair& pair : pairs) {
      pair.kept_use = uses[position_of(pair.kept)];
      pair.lost_use = uses[position_of(pair.lost)];
      if (judge.is_leak(pair)) by_winner[pair.kept.object->name].push_back(pair);
    }
  } catch (const InputError& error) {
    for (const CopyPair& pair : pairs)
      c.cannot_check(name_of(Code::kIsaLeak), error.what(), pair.kept.object->name);
  }
  for (auto& [name, leaks] : by_winner) {
    std::stable_sort(leaks.begin(), leaks.end(), [](const CopyPair& a, const CopyPair& b) {
      return a.kept_use.level > b.kept_use.level;
    });
    c.found.push_back(describe_leaks(c, leaks));
  }
}

}  // namespace ldproof::linking
