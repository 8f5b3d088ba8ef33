#include "rules/link/causes.h"

#include "base/path.h"
#include "elf/demangle.h"
#include "elf/near_miss.h"

namespace ldproof::linking {
namespace {

struct Offer {
  std::string_view symbol;
  const Input* input = nullptr;
  const ObjectFile* object = nullptr;  // null for a library, or a member that was not read
  bool is_static = false;
};

// Every definition that the user's inputs hold.
std::vector<Offer> offers_of(const Link& link) {
  std::vector<Offer> offers;
  for (const ObjectFile* object : link.objects()) {
    if (!object->elf || object->input->is_runtime) continue;
    StaticSymbols symbols(*object->elf);
    for (size_t index = 0; index < symbols.count(); ++index)
      if (Symbol symbol = symbols[index]; symbol.defined() && symbol.type != STT_FILE && !symbol.name.empty())
        offers.push_back({symbol.name, object->input, object, symbol.binding == STB_LOCAL});
  }
  for (const Input& input : link.inputs()) {
    if (input.is_runtime) continue;
    for (const Archive::IndexEntry& entry : input.symbol_index()) offers.push_back({entry.symbol, &input});
    if (input.shared)
      for (const Symbol& symbol : input.shared->symbols().exports()) offers.push_back({symbol.name, &input});
  }
  return offers;
}

void blame(Reason& reason, Reason::Kind kind, const Input& input, const ObjectFile* object = nullptr) {
  reason.kind = kind;
  reason.input = &input;
  reason.provider = object ? object->name : input.path;
  reason.provider_path = object && !input.archive ? object->name : input.path;
}

void look_in_inputs(const Link& link, Reason& reason) {
  const LinkSymbol* entry = link.symbol(reason.symbol);
  if (entry && entry->definition.object) {
    if (entry->definition.symbol->is_local() && entry->library_referrer)
      blame(reason, Reason::kHidden, *entry->definition.object->input, entry->definition.object);
    return;
  }
  for (const Input& input : link.inputs()) {
    auto is_it = [&](const Archive::IndexEntry& offered) { return offered.symbol == reason.symbol; };
    bool defines = input.shared ? exports_for_linking(*input.shared, HashedName(reason.symbol))
                                : std::ranges::any_of(input.symbol_index(), is_it);
    if (defines && link.line().linker <= Linker::kGold && !(entry && entry->library))
      return blame(reason, Reason::kOrder, input);
  }
  for (const Input& input : link.inputs())
    if (input.shared && !input.is_runtime && !input.shared->symbols().find(reason.symbol) &&
        StaticSymbols(*input.shared).find(reason.symbol))
      return blame(reason, Reason::kHidden, input);
}

Reason::Kind kind_for(Resemblance resemblance) {
  if (resemblance == Resemblance::kOtherStringAbi) return Reason::kStringAbi;
  if (resemblance == Resemblance::kOtherLinkage) return Reason::kLinkage;
  return Reason::kSignature;
}

void look_for_near_miss(const Link& link, const std::vector<Offer>& offers, const NearMissIndex& index,
                        Reason& reason) {
  WantedSymbol wanted(reason.symbol);
  Resemblance best = Resemblance::kOtherScope;
  for (size_t number : index.namesakes(wanted)) {
    const Offer& offer = offers[number];
    if (offer.is_static) {
      // A static function's mangled name has an extra L.
      if (offer.symbol == reason.symbol ||
          (offer.symbol.size() == reason.symbol.size() + 1 && demangle(offer.symbol) == wanted.readable()))
        if (best == Resemblance::kOtherScope) blame(reason, Reason::kStatic, *offer.input, offer.object);
      continue;
    }
    Resemblance kind = wanted.compare(offer.symbol);
    if (kind <= Resemblance::kOtherScope || kind < best ||
        (kind == best && wanted.distance(offer.symbol) >= wanted.distance(reason.similar)))
      continue;
    // One that the requester knows too is an overload, not what the wanted one turned into.
    const LinkSymbol* other = link.symbol(offer.symbol);
    bool is_inline = offer.object && other && other->definition.object &&
                     other->definition.object->is_mergeable(*other->definition.symbol);
    if (kind == Resemblance::kOtherSignature &&
        (is_inline || (other && other->referrer && other->referrer->name == reason.requester)))
      continue;
    best = kind;
    reason.similar = offer.symbol;
    blame(reason, kind_for(kind), *offer.input, offer.object);
  }
  // `extern "C"` forgotten around a C library's header.
  std::string plain = qualified_name(reason.symbol);
  for (const Input& input : link.inputs()) {
    if (reason.kind != Reason::kUnknown || plain == reason.symbol || !input.shared ||
        !input.shared->symbols().find(plain))
      continue;
    reason.similar = plain;
    blame(reason, Reason::kLinkage, input);
  }
}

bool needs_file(const ElfFile* library, const ElfFile* other) {
  return library && other &&
         std::ranges::any_of(library->dynamic().dependencies,
                             [&](const Dependency& need) { return need.name == other->needed_name(); });
}

// An exact definition elsewhere outweighs a mere overload. Against the other near misses only a dependency
// of a linked library does, since any other file may be a stale build.
bool is_open_to(const Reason& reason, const NearbyFile& file) {
  if (reason.kind == Reason::kOrder || reason.kind == Reason::kNotLinked ||
      reason.kind == Reason::kNotReachable)
    return false;
  if (!file.dependent.empty()) return true;
  // Many installed libraries define `main`, or a common C name by chance.
  if (file.is_in_system_folder) return reason.kind == Reason::kUnknown && reason.symbol != "main";
  return reason.kind == Reason::kUnknown || reason.kind == Reason::kSignature;
}

// With the wrong string ABI, the counterpart may be in a library that is only a dependency.
void look_for_other_abi(const ElfFile& library, const std::string& path, std::vector<Reason>& reasons) {
  auto is_open = [](const Reason& reason) {
    return reason.kind == Reason::kUnknown || reason.kind == Reason::kSignature;
  };
  Strings names;
  for (const Reason& reason : reasons)
    if (is_open(reason)) names.push_back(reason.symbol);
  if (names.empty()) return;
  NearMissIndex index(names);
  std::vector<Symbol> exports = library.symbols().exports();
  for (size_t number = 0; number < exports.size(); ++number) index.add(exports[number].name, number);
  for (Reason& reason : reasons) {
    if (!is_open(reason)) continue;
    WantedSymbol wanted(reason.symbol);
    for (size_t number : index.namesakes(wanted)) {
      if (wanted.compare(exports[number].name) != Resemblance::kOtherStringAbi) continue;
      reason.kind = Reason::kStringAbi;
      reason.provider = reason.provider_path = path;
      reason.similar = exports[number].name;
    }
  }
}

void look_nearby(const Link& link, std::vector<Reason>& reasons) {
  std::vector<NearbyFile> nearby = files_near(link);
  // Among installed libraries, the language's own come first: `sqrt` means -lm.
  std::stable_sort(nearby.begin(), nearby.end(), [](const NearbyFile& a, const NearbyFile& b) {
    auto rank = [](const NearbyFile& file) {
      if (!file.dependent.empty()) return 0;
      if (!file.is_in_system_folder) return 1;
      return is_runtime_file(file.path) ? 2 : 3;
    };
    return rank(a) < rank(b);
  });
  for (const NearbyFile& file : nearby) {
    Strings wanted;
    for (const Reason& reason : reasons)
      if (is_open_to(reason, file)) wanted.push_back(reason.symbol);
    if (wanted.empty()) continue;
    Strings found = defined_in(link, file.path, wanted);
    for (Reason& reason : reasons) {
      if (!has(found, reason.symbol)) continue;
      bool is_needed = needs_file(link.system().elf(reason.requester_path), link.system().elf(file.path));
      reason.kind = is_needed ? Reason::kNotReachable : Reason::kNotLinked;
      reason.provider = reason.provider_path = file.path;
      reason.dependent = file.dependent;
    }
  }
  for (const NearbyFile& file : nearby)
    if (const ElfFile* library = file.dependent.empty() ? nullptr : link.system().elf(file.path))
      look_for_other_abi(*library, file.path, reasons);
}

}  // namespace

std::vector<Reason> explain_undefined(const Link& link, const Strings& undefined) {
  std::vector<Reason> reasons;
  std::vector<Offer> offers = offers_of(link);
  NearMissIndex index(undefined);
  for (size_t number = 0; number < offers.size(); ++number) index.add(offers[number].symbol, number);
  bool all_are_in_the_link = true;
  for (const std::string& symbol : undefined) {
    Reason reason{.symbol = symbol, .requester = "the link"};
    const LinkSymbol* entry = link.symbol(symbol);
    if (entry && entry->referrer && !entry->definition.object) {
      reason.requester = entry->referrer->name;
      reason.requester_path =
          entry->referrer->input->archive ? entry->referrer->input->path : reason.requester;
    } else if (entry && entry->library_referrer) {
      reason.requester = reason.requester_path = entry->library_referrer->path;
    }
    look_in_inputs(link, reason);
    if (reason.kind == Reason::kUnknown) look_for_near_miss(link, offers, index, reason);
    all_are_in_the_link &= reason.kind == Reason::kOrder;
    reasons.push_back(std::move(reason));
  }
  if (!all_are_in_the_link) look_nearby(link, reasons);
  return reasons;
}

}  // namespace ldproof::linking
