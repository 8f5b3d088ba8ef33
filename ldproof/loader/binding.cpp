// What follows once the files are mapped: the version check, relocation, and room for static TLS.
#include <unordered_set>

#include "base/error.h"
#include "loader/process.h"
#include "loader/relocation_order.h"
#include "loader/symbol_lookup.h"

namespace ldproof {
namespace {

Failure damaged_tables(const Object& object, ObjectId id, const Malformed& error) {
  return {.kind = Failure::kBadFile,
          .requester = object.requester == kNoObject ? id : object.requester,
          .name = object.requested_as,
          .provider = id,
          .path = object.path,
          .reason = error.cause()};
}

// glibc refuses packed relocations from a file that does not declare them, since older releases would crash.
bool lacks_relr_version(const ElfFile& file) {
  const auto& versions = file.symbols().needed_versions();
  const auto& libraries = file.dynamic().dependencies;
  return file.dynamic().find(kRelrTag) && !versions.empty() &&
         std::any_of(libraries.begin(), libraries.end(),
                     [](const auto& d) { return d.name.starts_with("libc.so."); }) &&
         std::none_of(versions.begin(), versions.end(),
                      [](const auto& v) { return v.name == "GLIBC_ABI_DT_RELR"; });
}

}  // namespace

// Each needed version must be defined by the very file that is named; no other file can supply it.
void Process::check_versions() {
  Load& load = loads_.back();
  std::vector<ObjectId> added;
  for (ObjectId id : load.members) {
    if (id < first_new_ || !objects_[id].elf) continue;
    try {
      objects_[id].elf->symbols();
      added.push_back(id);
    } catch (const Malformed& error) {
      load.failures.push_back(damaged_tables(objects_[id], id, error));
      objects_[id].elf = nullptr;
    }
  }
  if (profile()->is_musl) return;
  for (ObjectId id : added) {
    const ElfFile& file = *objects_[id].elf;
    for (const SymbolVersion& version : file.symbols().needed_versions()) {
      ObjectId provider = provider_of(id, version.file);
      if (provider == kNoObject || !objects_[provider].elf || version.weak) continue;
      const DynamicSymbols& offered = objects_[provider].elf->symbols();
      if (offered.has_version_definitions() && !offered.defines_version(version.name))
        load.failures.push_back({.kind = Failure::kVersion,
                                 .requester = id,
                                 .name = std::string(version.file),
                                 .version = std::string(version.name),
                                 .provider = provider,
                                 .path = objects_[provider].path});
    }
    if (profile()->checks_relr_version && lacks_relr_version(file))
      load.failures.push_back({.kind = Failure::kBadFile,
                               .requester = id,
                               .provider = id,
                               .path = objects_[id].path,
                               .reason = "DT_RELR without GLIBC_ABI_DT_RELR dependency"});
  }
}

void Process::relocate() {
  Load& load = loads_.back();
  if (first_new_ == std::ssize(objects_)) return;
  std::vector<ObjectId> order = relocation_order(*this, load);
  std::erase_if(order, [&](ObjectId id) { return id < first_new_ || !objects_[id].elf; });
  if (order.empty()) return;

  // The lookups do not depend on each other, so large tables are cut into pieces for all cores.
  struct Piece {
    size_t object, first, end;
  };
  constexpr size_t kPiece = 2048;
  std::vector<std::vector<Binding>> bindings(order.size());
  std::vector<std::optional<Malformed>> damage(order.size());
  std::vector<std::shared_ptr<const Scope>> scopes;
  std::shared_ptr<const Scope> common;
  std::vector<const std::vector<uint32_t>*> own_hashes(order.size());
  std::vector<Piece> pieces;
  size_t total = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    const ElfFile& file = *objects_[order[i]].elf;
    bool has_own_scope = file.dynamic().flags & DF_SYMBOLIC;
    scopes.push_back(common && !has_own_scope ? common : std::make_shared<Scope>(*this, scope_of(order[i])));
    if (!has_own_scope) common = scopes.back();
    try {
      bindings[i].resize(file.relocations().references.size());
      own_hashes[i] = file.own_reference_hashes([&] { return own_reference_hashes(file); });
    } catch (const Malformed& error) {
      damage[i] = error;
    }
    for (size_t first = 0; first < bindings[i].size(); first += kPiece)
      pieces.push_back({i, first, std::min(first + kPiece, bindings[i].size())});
    total += bindings[i].size();
  }
  std::mutex damage_mutex;
  auto bind_piece = [&](size_t index) {
    auto [i, first, end] = pieces[index];
    try {
      const auto& references = objects_[order[i]].elf->relocations().references;
      scopes[i]->bind_all(order[i], std::span(references).subspan(first, end - first),
                          own_hashes[i] ? own_hashes[i]->data() + first : nullptr, &bindings[i][first]);
    } catch (const Malformed& error) {
      std::lock_guard lock(damage_mutex);
      damage[i] = error;
    }
  };
  if (total > 2 * kPiece) {
    parallel_for(pieces.size(), bind_piece);
  } else {
    for (size_t index = 0; index < pieces.size(); ++index) bind_piece(index);
  }

  bool wants_lazy = loads_.size() == 1 ? !profile()->is_musl : (load.call.mode & kOpenLazy) != 0;
  if (!profile()->is_musl && !variable(launch_.environment, "LD_BIND_NOW").empty()) wants_lazy = false;
  // A failed dlopen leaves behind the unique symbols that it fixed, but only up to where the loader stopped.
  std::optional<decltype(unique_symbols_)> unique_at_stop;
  if (std::any_of(load.failures.begin(), load.failures.end(),
                  [](const Failure& f) { return f.stops_load(); }))
    unique_at_stop = unique_symbols_;
  for (size_t i = 0; i < order.size(); ++i) {
    Object& object = objects_[order[i]];
    if (damage[i]) {
      // The damage may lie in a table that was searched, not in the referrer's.
      auto named = std::find_if(order.begin(), order.end(),
                                [&](ObjectId id) { return damage[i]->file() == objects_[id].elf->name(); });
      ObjectId blamed = named == order.end() ? order[i] : *named;
      load.failures.push_back(damaged_tables(objects_[blamed], blamed, *damage[i]));
      continue;
    }
    object.is_lazy = wants_lazy && !object.elf->dynamic().binds_now();
    auto stop = std::find_if(bindings[i].begin(), bindings[i].end(), [&](const Binding& binding) {
      return binding.definer == kNoObject && !(object.is_lazy && binding.kind == Reference::kCall) &&
             object.elf->symbols().binding_of(binding.symbol) != STB_WEAK;
    });
    if (stop != bindings[i].end() && !unique_at_stop) {
      std::vector<Binding> reached(bindings[i].begin(), stop);
      fix_unique_bindings(order[i], reached);
      unique_at_stop = unique_symbols_;
    }
    fix_unique_bindings(order[i], bindings[i]);
    object.bindings = std::make_shared<std::vector<Binding>>(std::move(bindings[i]));
    if (scopes[i]->is_complete()) record_binding_failures(order[i]);
  }
  if (unique_at_stop && !(witness_ && witness_->outcome == Witness::kSucceeded))
    unique_symbols_ = std::move(*unique_at_stop);
}

// The first lookup that lands on an STB_GNU_UNIQUE symbol fixes it for the process, by name alone.
void Process::fix_unique_bindings(ObjectId id, std::vector<Binding>& bindings) {
  for (Binding& binding : bindings) {
    if (!binding.is_unique) continue;
    Symbol symbol = objects_[id].elf->symbols()[binding.symbol];
    std::pair own(id, binding.symbol), found(binding.definer, binding.definition);
    bool is_copy = binding.kind == Reference::kCopy;
    auto fixed = unique_symbols_.try_emplace(symbol.name, is_copy ? own : found).first->second;
    if (!is_copy)
      std::tie(binding.definer, binding.definition) = symbol.visibility == STV_PROTECTED ? own : fixed;
  }
}

void Process::record_binding_failures(ObjectId id) {
  const Object& object = objects_[id];
  const DynamicSymbols& symbols = object.elf->symbols();
  std::vector<Failure>& failures = loads_.back().failures;
  bool is_musl = profile()->is_musl;
  auto version_already_failed = [&](const SymbolVersion& version) {
    ObjectId provider =
        is_musl || version.weak || version.file.empty() ? kNoObject : provider_of(id, version.file);
    if (provider == kNoObject || !objects_[provider].elf) return false;
    const DynamicSymbols& offered = objects_[provider].elf->symbols();
    return offered.has_version_definitions() && !offered.defines_version(version.name);
  };
  std::unordered_set<uint32_t> reported;
  if (object.elf->relocations().needs_own_static_tls) charge_static_tls(id, id);
  for (const Binding& binding : *object.bindings) {
    if (binding.kind == Reference::kStaticTls && binding.definer != kNoObject)
      charge_static_tls(binding.definer, id);
    if (binding.definer == id) continue;
    const SymbolVersion* version = symbols.version(binding.symbol);
    bool is_lazy = object.is_lazy &&
                   (binding.kind == Reference::kCall || (is_musl && binding.kind == Reference::kAddress));
    if (binding.definer != kNoObject) {
      const Object& definer = objects_[binding.definer];
      if (version && profile()->asserts_on_lost_versions && definer.elf &&
          !definer.elf->symbols().has_version_table() && provider_of(id, version->file) == binding.definer)
        failures.push_back({.kind = Failure::kVersion,
                            .requester = id,
                            .name = std::string(version->file),
                            .version = std::string(version->name),
                            .provider = binding.definer,
                            .path = definer.path,
                            .reason = "Inconsistency detected by ld.so: the provider has no symbol versions",
                            .is_lazy = is_lazy});
      continue;
    }
    if ((symbols.binding_of(binding.symbol) == STB_WEAK && !binding.is_barred) ||
        (version && version_already_failed(*version)) || !reported.insert(binding.symbol).second)
      continue;
    failures.push_back({.kind = Failure::kUndefined,
                        .requester = id,
                        .name = std::string(symbols[binding.symbol].name),
                        .version = version && !is_musl ? std::string(version->name) : "",
                        .provider = version ? provider_of(id, version->file) : kNoObject,
                        .path = binding.is_barred ? std::string(version->file) : "",
                        .is_barred = binding.is_barred,
                        .is_lazy = is_lazy});
  }
}

// After start-up, an initial-exec reference takes the defining object's whole TLS block from a small reserve.
// The reserve is 1,152 bytes, plus the tunable, plus up to 64 bytes of alignment that the files do not show.
void Process::charge_static_tls(ObjectId id, ObjectId requester) {
  constexpr uint64_t kReserve = 1152, kOptional = 512, kSlack = 64;
  Object& object = objects_[id];
  const Segment* block = object.elf ? object.elf->segment(PT_TLS) : nullptr;
  if (std::exchange(object.has_static_tls, true) || !block || !block->memory_size) return;
  uint64_t limit =
      kReserve +
      (profile()->has_tls_tunable
           ? numeric_tunable(launch_.environment, "glibc.rtld.optional_static_tls").value_or(kOptional)
           : kOptional);
  uint64_t alignment = std::max<uint64_t>(block->alignment, 1);
  uint64_t end = (static_tls_used_ + block->memory_size + alignment - 1) / alignment * alignment;
  bool hopeless = profile()->is_musl || end > limit + kSlack;
  if (!hopeless) static_tls_used_ = end;
  if (hopeless || end > limit)
    loads_.back().failures.push_back({.kind = Failure::kStaticTls,
                                      .requester = requester,
                                      .provider = id,
                                      .path = object.path,
                                      .reason = profile()->is_musl
                                                    ? "initial-exec TLS resolves to dynamic definition"
                                                    : "cannot allocate memory in static TLS block",
                                      .is_doubtful = !hopeless});
}

// A lazy slot uses the scope at its first call, which later dlopen calls may have widened.
void Process::rebind_lazy_slots(ObjectId id) {
  Object& object = objects_[id];
  // Otherwise nothing can get in front of a definition from the start.
  bool prefers_strong = launch_.environment.contains("LD_DYNAMIC_WEAK");
  std::optional<Scope> scope;
  std::optional<std::vector<Binding>> changed;
  for (size_t i = 0; i < object.bindings->size(); ++i) {
    const Binding& before = (*object.bindings)[i];
    // musl binds at once, and only tries again what would otherwise have been an error.
    bool can_change =
        profile()->is_musl
            ? before.definer == kNoObject && object.elf->symbols().binding_of(before.symbol) != STB_WEAK
            : before.kind == Reference::kCall &&
                  (before.definer == kNoObject || objects_[before.definer].load || prefers_strong);
    if (!can_change) continue;
    if (!scope) scope.emplace(*this, scope_of(id));
    Binding after = scope->bind(id, {before.symbol, before.kind});
    if (after.definer == before.definer || after.definer == kNoObject) continue;
    if (!changed) changed = *object.bindings;
    if (before.definer == kNoObject) (*changed)[i] = after;
    (*changed)[i].depends_on_timing = true;
    std::string_view name = object.elf->symbols()[before.symbol].name;
    std::erase_if(loads_[object.load].failures,
                  [&](const Failure& f) { return f.is_lazy && f.requester == id && f.name == name; });
  }
  if (changed) object.bindings = std::make_shared<std::vector<Binding>>(std::move(*changed));
}

void Process::settle() {
  size_t last_promotion = 0;
  for (size_t i = 1; i < loads_.size(); ++i)
    if (loads_[i].succeeded && (loads_[i].call.mode & kOpenGlobal)) last_promotion = i;
  for (ObjectId id : order_) {
    const Object& object = objects_[id];
    if (object.is_lazy && object.bindings && object.state == Object::kLoaded &&
        (object.load < last_promotion || !object.joined_loads.empty()))
      rebind_lazy_slots(id);
  }
}

}  // namespace ldproof
