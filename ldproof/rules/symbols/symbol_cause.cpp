#include "rules/symbols/symbol_cause.h"

#include "elf/demangle.h"
#include "elf/near_miss.h"
#include "loader/symbol_lookup.h"
#include "rules/library_search.h"

namespace ldproof {
namespace {

// What a library's names have in common: "c10" for c10::Device::str, "nccl" for ncclSend, "png" for png_read.
std::string symbol_prefix(std::string_view symbol) {
  if (is_mangled(symbol)) {
    size_t digits = symbol.find_first_of("123456789"), name = symbol.find_first_not_of("0123456789", digits);
    if (name == symbol.npos || !contains(symbol.substr(0, digits), "N") ||
        contains(symbol.substr(0, digits), "St"))
      return "";
    return std::string(symbol.substr(
        digits, name - digits + parse_number(symbol.substr(digits, name - digits)).value_or(0) % 256));
  }
  size_t start = symbol.find_first_not_of('_');
  if (start == symbol.npos) return "";
  size_t end = symbol.find_first_of(
      std::isupper(static_cast<unsigned char>(symbol[start])) ? "_" : "_ABCDEFGHIJKLMNOPQRSTUVWXYZ",
      start + 1);
  return end == symbol.npos ? "" : std::string(symbol.substr(0, end + (symbol[end] == '_')));
}

// Among the thousand libraries of a system some define any common word, so the name must point to it.
bool is_plausible_system_source(std::string_view library, const std::string& symbol) {
  std::string_view stem = LibraryName(library).stem;
  const ComponentRule* rule = rule_for_name(library);
  if ((rule && rule->name != "glibc") || any_glob_matches("libm libz libdl librt libpthread libutil", stem))
    return true;
  return stem.size() >= 6 && lower_case(symbol_prefix(symbol)).starts_with(lower_case(stem.substr(3)));
}

}  // namespace

SymbolInquiry::SymbolInquiry(const Case& c, ObjectId requester)
    : c_(c),
      requester_(requester),
      closure_(c.process.closure_of(requester)),
      scope_(c.process.scope_of(requester)) {
  std::erase_if(closure_, [&](ObjectId id) { return id == requester || !c.process[id].elf; });
  for (const Need& need : c.process[requester].needs) {
    if (!has(closure_, need.object)) continue;
    const Object& object = c.process[need.object];
    if (!c.machine.components.has_trait(object.lookup_path, kCompilerRuntime) &&
        object.elf->symbols().newest_version("GLIBC_").empty() && !object.is_preload)
      add_unique(suspects_, need.object);
  }
}

const std::vector<Symbol>& SymbolInquiry::exports_of(ObjectId id) const {
  return exports_.get(id, [&] { return c_.process[id].elf->symbols().exports(); });
}

bool SymbolInquiry::defines(const std::string& path, const Failure& failure) const {
  const ElfFile* file = c_.machine.system.elf(path);
  SymbolVersion version{failure.version};
  return file && match_definition(file->symbols(), HashedName(failure.name),
                                  failure.version.empty() ? nullptr : &version);
}

std::optional<SymbolCause> SymbolInquiry::find_near_miss(const Failure& failure,
                                                         std::string& elsewhere) const {
  WantedSymbol wanted(failure.name);
  Resemblance best = Resemblance::kNone;
  SymbolCause cause;
  size_t nearest = 0;
  std::vector<ObjectId> places = closure_;
  for (ObjectId id : scope_)
    if (c_.process[id].elf) add_unique(places, id);
  for (ObjectId id : places) {
    bool is_runtime = c_.machine.components.has_trait(c_.process[id].lookup_path, kCompilerRuntime);
    for (const Symbol& symbol : exports_of(id)) {
      Resemblance resemblance = wanted.compare(symbol.name);
      // A library's own overload says nothing about the one that it takes from elsewhere.
      if (resemblance == Resemblance::kNone || resemblance < best ||
          (id == requester_ && resemblance != Resemblance::kOtherLinkage))
        continue;
      // Nor does an overload in a libstdc++ that is merely too old.
      if (is_runtime && resemblance != Resemblance::kOtherLinkage) continue;
      size_t distance = wanted.distance(symbol.name);
      if (resemblance == best && distance >= nearest) continue;
      std::tie(best, nearest, cause.provider, cause.other) =
          std::tuple(resemblance, distance, id, symbol.name);
    }
  }
  if (best == Resemblance::kOtherScope && has(suspects_, cause.provider)) elsewhere = cause.other;
  if (best <= Resemblance::kOtherScope) return std::nullopt;
  cause.code = best == Resemblance::kOtherStringAbi   ? "abi-mismatch"
               : best == Resemblance::kOtherSignature ? "signature-changed"
                                                      : "linkage-mismatch";
  cause.provider_is_certain = true;
  return cause;
}

std::optional<SymbolCause> SymbolInquiry::find_hidden(const Failure& failure) const {
  std::vector<ObjectId> places = suspects_;
  if (requester_ != 0) places.push_back(0);  // a program that was linked without -rdynamic
  for (ObjectId id : places)
    if (c_.process[id].elf && !c_.process[id].elf->symbols().find(failure.name) &&
        StaticSymbols(*c_.process[id].elf).find(failure.name))
      return SymbolCause{"symbol-hidden", id, true};
  return std::nullopt;
}

std::optional<SymbolCause> SymbolInquiry::find_unlinked(const Failure& failure) const {
  Strings places = nearby_.get([&] { return libraries_nearby(c_, requester_); });
  const LdCache& cache = c_.machine.system.cache(c_.process.profile()->cache_path);
  for (size_t i = 0; i < cache.size(); ++i)
    if (is_plausible_system_source(cache[i].name, failure.name)) places.emplace_back(cache[i].path);
  for (const std::string& path : places) {
    if (!could_serve(c_, path) || !defines(path, failure)) continue;
    // Another copy of a loaded library is a matter of versions, not of linking.
    std::string_view soname = c_.machine.system.elf(path)->soname();
    auto is_its_twin = [&](ObjectId id) {
      return LibraryName(c_.process[id].path).stem == LibraryName(soname.empty() ? path : soname).stem;
    };
    if (std::none_of(closure_.begin(), closure_.end(), is_its_twin))
      return SymbolCause{.code = "library-not-linked", .other = path};
  }
  return std::nullopt;
}

SymbolCause SymbolInquiry::guess_provider(const Failure& failure) const {
  if (failure.provider != kNoObject) return {.provider = failure.provider, .provider_is_certain = true};
  std::string family = symbol_prefix(failure.name);
  size_t most = 0;
  SymbolCause cause{.provider = suspects_.size() == 1 ? suspects_[0] : kNoObject};
  for (ObjectId id : family.empty() ? std::vector<ObjectId>() : suspects_) {
    size_t kin = std::count_if(exports_of(id).begin(), exports_of(id).end(), [&](const Symbol& symbol) {
      return contains(symbol.name, family) && symbol_prefix(symbol.name) == family;
    });
    if (kin > most) most = kin, cause = {.provider = id, .provider_is_certain = true};
  }
  return cause;
}

SymbolCause SymbolInquiry::cause_of(const Failure& failure) const {
  for (const LosingCopy& copy : copies_.get([&] { return losing_copies_below(c_, requester_); }))
    if (defines(copy.path, failure)) return {"library-shadowed", copy.need->object, true, "", copy};
  // An exact definition in the process is better evidence than a likeness.
  for (ObjectId id : c_.process.load_order())
    if (const Object& object = c_.process[id]; object.state == Object::kLoaded && object.load &&
                                               object.load <= c_.process[requester_].load &&
                                               !has(scope_, id) && defines(object.lookup_path, failure))
      return {"symbol-not-global", id, true};
  std::string elsewhere;
  std::optional<SymbolCause> near = find_near_miss(failure, elsewhere);
  if (near && std::string_view(near->code) != "linkage-mismatch") return *near;
  if (auto hidden = find_hidden(failure)) return *hidden;
  if (near) return *near;
  if (auto unlinked =
          failure.version.empty() && !c_.situation.host_unknown ? find_unlinked(failure) : std::nullopt)
    return *unlinked;
  SymbolCause cause = guess_provider(failure);
  cause.other = elsewhere;
  return cause;
}

}  // namespace ldproof
