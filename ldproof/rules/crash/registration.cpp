// Two files register one name with one registry, which aborts at the second.
#include "elf/markers.h"
#include "rules/crash/stack.h"

namespace ldproof {
namespace {

struct Registry {
  std::string_view what;
  std::array<std::string_view, 2> entry_points;
  // Around the name in a registering file's symbol, which is mangled only for torch.
  std::string_view symbol_prefix;
  // What the abort's message has before and after the name.
  std::array<std::pair<std::string_view, std::string_view>, 2> messages;
  std::string_view advice;
};

constexpr Registry kRegistries[] = {
    {"the protobuf file",
     {"_ZN6google8protobuf8internal14AddDescriptorsEPKNS1_15DescriptorTableE",
      "_ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE"},
     "descriptor_table_",
     {{{"File already exists in database: ", " \r\n"}, {"File is already registered: ", " \r\n"}}},
     "compile its generated code into one shared library that both use, or give each a private, hidden "
     "libprotobuf"},
    {"the torch operators of",
     {"_ZN5torch7LibraryC1ENS0_4KindENSt7__cxx1112basic_stringIcSt11char_"
      "traitsIcESaIcEEESt8optionalIN3c1011DispatchKeyEEPKcj",
      "_ZN5torch7LibraryC1ENS0_4KindESsSt8optionalIN3c1011DispatchKeyEEPKcj"},
     "TORCH_LIBRARY_init_",
     {{{"can be used to register the namespace ", "; "}, {"Tried to register an operator (", ":"}}},
     "load only one of them; if one is a stale build, remove it. Your own code can add to a namespace with "
     "TORCH_LIBRARY_FRAGMENT"},
};

void add_duplicate(RuleContext& c, const Registry& registry, const std::string& name, ObjectId first,
                   ObjectId later) {
  std::string others = first == kNoObject ? "another file" : c.name_with_package(first);
  Diagnosis& diagnosis = c.add(Code::kDuplicateRegistration, Severity::kError,
                               fmt::format("{} registers {} `{}`, which {} has registered already",
                                           c.name_with_package(later), registry.what, name, others),
                               c.path_of(later));
  diagnosis.causes = {{Cause::kRegisteredTwice, c.process[later].realpath}};
  if (first != kNoObject) diagnosis.add_fact("first", c.describe(first));
  diagnosis.add_fact("later", c.describe(later));
  diagnosis.advise(std::string(registry.advice));
  if (c.evidence.crash) blame_for_crash(c, diagnosis);
}

std::string name_in_abort(const RuleContext& c, const Registry& registry) {
  for (const std::string& words : c.evidence.last_words)
    for (auto [before, ends] : registry.messages)
      if (size_t at = words.rfind(before); at != words.npos)
        return std::string(split(std::string_view(words).substr(at + before.size(), 256), ends)[0]);
  return "";
}

// "a_2fb_2eproto" for a/b.proto, and "ops" followed by the mangled parameters for a namespace.
std::string name_in_symbol(const Registry& registry, std::string_view symbol) {
  size_t at = symbol.find(registry.symbol_prefix);
  if (at == symbol.npos) return "";
  std::string_view rest = symbol.substr(at + registry.symbol_prefix.size());
  if (at)
    return rest.ends_with("RN5torch7LibraryE") ? std::string(rest.substr(0, rest.rfind("RN5torch"))) : "";
  std::string name;
  for (size_t i = 0; i < rest.size(); ++i) {
    std::optional<uint64_t> escaped = rest[i] == '_' ? parse_number(rest.substr(i + 1, 2), 16) : std::nullopt;
    name += escaped ? static_cast<char>(*escaped) : rest[i];
    if (escaped) i += 2;
  }
  return name.ends_with(".proto") ? name : "";
}

bool holds_name(const ElfFile& file, const Registry& registry, const std::string& name) {
  bool found = false;
  for (const char* section : {".rodata", "protodesc_cold"})
    find_marker(file, section, name, [&](std::string_view rest) {
      return found |= rest.empty() || !std::isgraph(static_cast<unsigned char>(rest[0]));
    });
  // A compiler writes a short name straight into the code.
  StaticSymbols all(file);
  for (size_t i = 0; !found && i < all.count(); ++i) found = name_in_symbol(registry, all[i].name) == name;
  return found;
}

// The message names what was registered, the stack the later file, and the name's text the earlier one.
void explain_abort(RuleContext& c, const Registry& registry) {
  std::string name = name_in_abort(c, registry);
  if (name.empty()) return;
  auto is_holder = [&](ObjectId id) {
    return !c.is_runtime(id) && holds_name(*c.process[id].elf, registry, name);
  };
  std::vector<const StackFrame*> frames = telling_frames(c);
  auto frame =
      std::ranges::find_if(frames, [&](const StackFrame* one) { return is_holder(object_of(c, *one)); });
  ObjectId later = frame == frames.end() ? kNoObject : object_of(c, **frame);
  std::vector<ObjectId> holders = c.present_objects();
  std::erase_if(holders, [&](ObjectId id) { return id == later || !is_holder(id); });
  // A constructor that ends in the call leaves no frame.
  if (later == kNoObject && holders.size() > 1) {
    later = holders.back();
    holders.pop_back();
  }
  for (size_t i = 0; later == kNoObject && i < frames.size(); ++i)
    if (ObjectId id = object_of(c, *frames[i]);
        id != kNoObject && c.process[id].was_root && !c.is_runtime(id))
      later = id;
  if (later == kNoObject) return;
  std::erase(holders, later);
  std::stable_partition(holders.begin(), holders.end(),
                        [&](ObjectId id) { return !c.machine.components.rule(c.process[id].lookup_path); });
  add_duplicate(c, registry, name, holders.empty() ? kNoObject : holders[0], later);
}

// Those that it registers from a table of its own. An exported table may be another file's, which is skipped
// then.
Strings registered_names(const RuleContext& c, const Registry& registry, ObjectId id) {
  const Object& object = c.process[id];
  Strings names;
  std::vector<Symbol> symbols = object.elf->symbols().exports();
  StaticSymbols all(*object.elf);
  for (size_t i = 0; i < all.count(); ++i)
    if (Symbol symbol = all[i]; symbol.defined() && symbol.is_local()) symbols.push_back(symbol);
  for (const Symbol& symbol : symbols) {
    std::string name = name_in_symbol(registry, symbol.name);
    auto goes_elsewhere = [&](const Binding& binding) {
      return binding.definer != id && object.elf->symbols()[binding.symbol].name == symbol.name;
    };
    if (!name.empty() && std::ranges::none_of(*object.bindings, goes_elsewhere))
      names.push_back(std::move(name));
  }
  return names;
}

std::vector<ObjectId> users_of(const RuleContext& c, const Registry& registry, ObjectId keeper,
                               const std::vector<ObjectId>& present) {
  std::vector<uint32_t> entries;
  for (std::string_view name : registry.entry_points)
    c.process[keeper].elf->symbols().for_each_named(HashedName(name),
                                                    [&](uint32_t index, const Symbol& symbol) {
                                                      if (symbol.exported()) entries.push_back(index);
                                                      return false;
                                                    });
  std::vector<ObjectId> users;
  for (size_t i = 0; !entries.empty() && i < present.size(); ++i) {
    const Object& object = c.process[present[i]];
    auto registers = [&](const Binding& binding) {
      return binding.definer == keeper && has(entries, binding.definition);
    };
    // One maker's files fit each other.
    if (object.bindings && c.family_or_owner_of(present[i]) != c.family_or_owner_of(keeper) &&
        std::ranges::any_of(*object.bindings, registers))
      users.push_back(present[i]);
  }
  return users;
}

void predict_abort(RuleContext& c, const Registry& registry) {
  std::vector<ObjectId> present = c.present_objects();
  for (ObjectId keeper : present) {
    std::vector<ObjectId> users = users_of(c, registry, keeper, present);
    std::map<std::string, ObjectId> firsts;
    for (size_t i = 0; users.size() > 1 && i < users.size(); ++i)
      for (const std::string& name : registered_names(c, registry, users[i]))
        if (ObjectId first = firsts.try_emplace(name, users[i]).first->second;
            first != users[i] && c.is_judged(users[i]))
          add_duplicate(c, registry, name, first, users[i]);
  }
}

}  // namespace

void check_registrations(RuleContext& c) {
  for (const Registry& registry : kRegistries) {
    if (c.evidence.crash && c.evidence.crash->signal == "SIGABRT") explain_abort(c, registry);
    if (!c.evidence.observed && !c.evidence.has_guessed_scopes) predict_abort(c, registry);
  }
}

}  // namespace ldproof
