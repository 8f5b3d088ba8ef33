// Symbol resolution, in one pass over the inputs. See Note [Archive order].
#include <utility>

#include "linker/link.h"

namespace ldproof {
namespace {

bool remembers_archives(Linker linker) { return linker == Linker::kLld || linker == Linker::kMold; }

// A strong definition beats a common one, which beats a weak one.
int definition_rank(const ObjectFile& object, const Symbol& symbol) {
  return object.is_strong(symbol) ? 2 : symbol.section == SHN_COMMON;
}

// "name@@VERSION" in an object defines the plain name.
std::string_view without_default_version(std::string_view name) { return name.substr(0, name.find("@@")); }

}  // namespace

bool exports_for_linking(const ElfFile& library, const HashedName& name) {
  const DynamicSymbols& symbols = library.symbols();
  bool found = false;
  if (symbols.bloom().admits(name.hash))
    symbols.for_each_named(name, [&](uint32_t index, const Symbol& symbol) {
      return found = symbol.exported() && !(symbols.version_index(index) & DynamicSymbols::kHiddenVersion);
    });
  return found;
}

const LinkSymbol* Link::symbol(std::string_view name) const {
  auto found = symbols_.find(name);
  return found == symbols_.end() ? nullptr : &found->second;
}

bool Link::is_complete() const {
  return std::all_of(linked_.begin(), linked_.end(),
                     [](const ObjectFile* object) { return object->elf != nullptr; });
}

void Link::resolve(Input& input, const LinkItem& item) {
  if (input.kind == Input::kShared) {
    input.state.as_needed &= item.state.as_needed;
    add_shared(input);
  } else if (input.kind == Input::kObject && !item.is_lazy) {
    take(input, 0);
  } else if (item.state.whole_archive) {
    for (size_t member = 0; member < (input.archive ? input.archive->members().size() : 1); ++member)
      take(input, member);
  } else {
    while (search_archive(input)) {
    }
  }
  if (input.kind != Input::kObject)
    for (std::vector<Input*>& group : open_groups_) group.push_back(&input);
  take_offered();
}

bool Link::search_archive(Input& archive) {
  size_t before = linked_.size();
  bool remembers = remembers_archives(line_.linker);
  for (const Archive::IndexEntry& entry : archive.symbol_index()) {
    std::string_view name = without_default_version(entry.symbol);
    auto found = remembers ? symbols_.try_emplace(name).first : symbols_.find(name);
    if (found == symbols_.end() || found->second.is_defined()) continue;
    LinkSymbol& symbol = found->second;
    if (symbol.is_wanted) {
      take(archive, entry.member);
      take_offered();
    } else if (remembers && !symbol.offered_by) {
      symbol.offered_by = &archive;
      symbol.offered_member = entry.member;
    }
  }
  return !remembers && linked_.size() != before;
}

void Link::take_offered() {
  while (!offers_to_take_.empty())
    for (LinkSymbol* symbol : std::exchange(offers_to_take_, {}))
      if (!symbol->definition.object) take(*symbol->offered_by, symbol->offered_member);
}

void Link::add_shared(Input& library) {
  if (has(visible_libraries_, &library)) {
    library.is_used |= !library.state.as_needed;
    return;
  }
  std::erase_if(unresolved_, [](const auto& entry) { return entry.second->is_defined(); });
  std::vector<LinkSymbol*> defined;
  library.is_used = !library.state.as_needed;
  for (auto& [name, symbol] : unresolved_) {
    if (!exports_for_linking(*library.shared, name)) continue;
    defined.push_back(symbol);
    library.is_used |= symbol->is_wanted;
  }
  // GNU ld forgets an --as-needed library that nothing before it wants.
  if (!library.is_used && line_.linker == Linker::kGnu) return;
  for (LinkSymbol* symbol : defined) symbol->library = &library;
  visible_libraries_.push_back(&library);
  if (library.is_runtime) return;
  const DynamicSymbols& symbols = library.shared->symbols();
  for (uint32_t index = 1, count = symbols.count(); index < count; ++index) {
    Symbol symbol = symbols[index];
    if (symbol.defined() || symbol.name.empty()) continue;
    LinkSymbol& entry = refer_to(symbol.name, symbol.binding == STB_WEAK, false);
    if (!entry.library_referrer) entry.library_referrer = &library;
  }
}

void Link::take(Input& input, size_t member) {
  ObjectFile& object = read_member(input, member);
  if (std::exchange(object.is_linked, true)) return;
  input.is_used = true;
  linked_.push_back(&object);
  if (object.elf && !architecture_) architecture_ = object.elf->architecture();
  for (const Symbol& symbol : object.globals)
    if (symbol.defined()) define(object, symbol);
  for (const Symbol& symbol : object.globals) {
    if (symbol.defined()) continue;
    LinkSymbol& entry = refer_to(unwrapped(symbol.name), symbol.binding == STB_WEAK, true);
    if (!entry.referrer) entry.referrer = &object;
  }
}

void Link::define(const ObjectFile& object, const Symbol& symbol) {
  Definition& kept = symbols_[without_default_version(symbol.name)].definition;
  Definition loser{&object, &symbol};
  if (!kept.object) {
    kept = loser;
    return;
  }
  int lead = definition_rank(object, symbol) - definition_rank(*kept.object, *kept.symbol);
  // mold goes by the place on the line, the others by the order of extraction.
  bool is_earlier =
      line_.linker == Linker::kMold && std::pair(object.input->position, object.member) <
                                           std::pair(kept.object->input->position, kept.object->member);
  if (lead > 0 || (lead == 0 && is_earlier)) std::swap(kept, loser);
  repeated_.push_back(loser);
}

LinkSymbol& Link::refer_to(std::string_view name, bool is_weak, bool from_object) {
  LinkSymbol& symbol = symbols_[name];
  bool is_first = !symbol.referrer && !symbol.library_referrer;
  if (!symbol.is_defined() && is_first) {
    HashedName hashed(name);
    for (Input* library : visible_libraries_) {
      bool comes_first = !symbol.offered_by || library->position < symbol.offered_by->position;
      if (!symbol.library && comes_first && exports_for_linking(*library->shared, hashed))
        symbol.library = library;
    }
    if (!symbol.library) unresolved_.emplace_back(hashed, &symbol);
  }
  if (is_weak) return symbol;
  if (symbol.library && from_object && !symbol.definition.object)
    inputs_[symbol.library->position].is_used = true;
  if (!std::exchange(symbol.is_wanted, true) && !symbol.is_defined() && symbol.offered_by)
    offers_to_take_.push_back(&symbol);
  return symbol;
}

std::string_view Link::unwrapped(std::string_view name) {
  if (line_.wrapped_symbols.empty()) return name;
  if (has(line_.wrapped_symbols, name)) return *wrapper_names_.insert("__wrap_" + std::string(name)).first;
  return name.starts_with("__real_") && has(line_.wrapped_symbols, name.substr(7)) ? name.substr(7) : name;
}

}  // namespace ldproof
