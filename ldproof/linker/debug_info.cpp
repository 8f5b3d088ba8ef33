#include "linker/debug_info.h"

#include <dwarf.h>
#include <fmt/core.h>

#include "base/path.h"
#include "linker/dwarf_file.h"
#include "linker/link.h"

namespace ldproof {
namespace {

// Bounds every walk, since references in a damaged file may form a cycle.
constexpr int kDeepestDie = 32;
constexpr const char* kTypeUnits = "its types are in type units (-fdebug-types-section)";

std::string_view text_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text ? text : "";
}

std::optional<uint64_t> number_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (!dwarf_attr_integrate(&die, name, &attribute)) return std::nullopt;
  if (dwarf_formudata(&attribute, &value) == 0) return value;
  // Vtable slots, and member offsets in old DWARF, are expressions of one constant.
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1) return operations->number;
  return std::nullopt;
}

std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die)) return die;
  return std::nullopt;
}

template <class Visit>
void for_each_child(Dwarf_Die die, Visit&& visit) {
  for (int end = dwarf_child(&die, &die); end == 0; end = dwarf_siblingof(&die, &die))
    visit(die, dwarf_tag(&die));
}

bool is_compound(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
         tag == DW_TAG_enumeration_type;
}

// Whether a name cannot stand for one thing in the whole program: a template of a lambda, of a local class
// or of a static's address, or a name that the implementation reserves.
bool is_not_shared(std::string_view name) {
  for (std::string_view mark : {"anonymous", "<lambda", "(lambda", "unnamed ", ")::", "<&", " &", "(&"})
    if (contains(name, mark)) return true;
  return name.empty() || name == "std" || name.starts_with("__");
}

// Each compiler has its own, compatible, definition of types such as max_align_t.
bool is_compilers_header(std::string_view file) {
  return file.empty() ||
         any_glob_matches("*/include/c++/* */lib*/gcc/*/include/* */lib*/clang/*/include/*", file);
}

class UnitReader {
 public:
  UnitReader(Dwarf_Die unit, DebugInfo& info) : unit_(unit), info_(info) {}

  void read() {
    for (std::string_view word : words(text_of(unit_, DW_AT_producer)))
      if (word.starts_with("-m") && !word.starts_with("-mtune"))
        add_unique(info_.machine_flags, std::string(word));
    if (dwarf_getsrcfiles(&unit_, &files_, nullptr) != 0) files_ = nullptr;
    walk(unit_, "", 0);
    // C has no one-definition rule for types.
    bool is_cxx = has(std::initializer_list<int>{DW_LANG_C_plus_plus, DW_LANG_C_plus_plus_03,
                                                 DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14},
                      dwarf_srclang(&unit_));
    for (Dwarf_Die die : types_)
      if (is_cxx && !info_.types.contains(names_[die.addr]) && !has_local_argument(die, 0) &&
          !is_compilers_header(place_of(die).file))
        info_.types[names_[die.addr]] = read_type(die);
    for (Dwarf_Die die : entities_) read_entity(die);
  }

 private:
  void walk(Dwarf_Die scope, const std::string& prefix, int depth) {
    if (depth == kDeepestDie) return;
    for_each_child(scope, [&](Dwarf_Die die, int tag) {
      if (tag == DW_TAG_subprogram || tag == DW_TAG_variable) {
        if (!dwarf_hasattr(&die, DW_AT_declaration)) entities_.push_back(die);
        return;
      }
      if (tag != DW_TAG_namespace && tag != DW_TAG_typedef && !is_compound(tag)) return;
      std::string_view name = text_of(die, DW_AT_name);
      if (is_not_shared(name)) return;
      std::string qualified = prefix + std::string(name);
      if (tag == DW_TAG_typedef) {
        // `typedef struct {...} Name` gives the struct its name for linkage.
        std::optional<Dwarf_Die> target = type_of(die);
        if (!target || !is_compound(dwarf_tag(&*target)) || dwarf_hasattr(&*target, DW_AT_name) ||
            names_.contains(target->addr))
          return;
        die = *target;
      } else if (Dwarf_Attribute link; dwarf_attr(&die, DW_AT_specification, &link)) {
        Dwarf_Die declaration;
        if (!dwarf_formref_die(&link, &declaration) || !names_.contains(declaration.addr)) return;
        qualified = names_[declaration.addr];
      }
      if (tag != DW_TAG_namespace) names_[die.addr] = qualified;
      if (tag != DW_TAG_namespace && !dwarf_hasattr(&die, DW_AT_declaration)) types_.push_back(die);
      walk(die, qualified + "::", depth + 1);
    });
  }

  // clang names a template of a function's local class without that function.
  bool has_local_argument(Dwarf_Die type, int depth) const {
    bool found = false;
    if (depth > 3 || !contains(text_of(type, DW_AT_name), "<")) return false;
    auto look_at = [&](Dwarf_Die parameter, int tag) {
      std::optional<Dwarf_Die> argument =
          tag == DW_TAG_template_type_parameter ? named_part(parameter) : std::nullopt;
      if (!argument || found) return;
      found = has_local_argument(*argument, depth + 1) ||
              (!names_.contains(argument->addr) && !is_compilers_header(place_of(*argument).file));
    };
    for_each_child(type, [&](Dwarf_Die child, int tag) {
      tag == DW_TAG_GNU_template_parameter_pack ? for_each_child(child, look_at) : look_at(child, tag);
    });
    return found;
  }

  // The class or enumeration behind any pointers, arrays and aliases.
  static std::optional<Dwarf_Die> named_part(Dwarf_Die owner) {
    std::optional<Dwarf_Die> type = type_of(owner);
    for (int depth = 0; type && depth < kDeepestDie; ++depth, type = type_of(*type))
      if (is_compound(dwarf_tag(&*type))) return type;
    return std::nullopt;
  }

  // Also looks into the arguments of a standard container, which has no entry of its own.
  void add_named_types(Dwarf_Die owner, Strings& names, int depth = 0) const {
    std::optional<Dwarf_Die> type = named_part(owner);
    if (!type) return;
    if (auto name = names_.find(type->addr); name != names_.end()) {
      add_unique(names, name->second);
    } else if (depth < 2) {
      for_each_child(*type, [&](Dwarf_Die child, int tag) {
        if (tag == DW_TAG_template_type_parameter) add_named_types(child, names, depth + 1);
      });
    }
  }

  // Compilers spell base types and template arguments differently, so neither spelling is used.
  std::string describe_type(Dwarf_Die owner, int depth = 0) const {
    std::optional<Dwarf_Die> type = type_of(owner);
    if (!type || depth == kDeepestDie) return "void";
    switch (int tag = dwarf_tag(&*type)) {
      case DW_TAG_base_type: {
        uint64_t encoding = number_of(*type, DW_AT_encoding).value_or(0);
        bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
        return fmt::format("{}-byte {}", dwarf_bytesize(&*type), is_float ? "float" : "integer");
      }
      case DW_TAG_pointer_type:
      case DW_TAG_reference_type:
      case DW_TAG_rvalue_reference_type:
      case DW_TAG_ptr_to_member_type:
      case DW_TAG_unspecified_type: return "pointer";
      case DW_TAG_array_type: return "array of " + describe_type(*type, depth + 1);
      default: {
        if (!is_compound(tag)) return describe_type(*type, depth + 1);
        std::string_view name = text_of(*type, DW_AT_name);
        return name.empty() || name.starts_with('_') ? "compound"
                                                     : std::string(name.substr(0, name.find('<')));
      }
    }
  }

  static std::string describe_position(Dwarf_Die member) {
    uint64_t offset = number_of(member, DW_AT_data_member_location).value_or(0);
    // A bit-field's position is counted in two ways, by DWARF version. Order and width fix it anyway.
    if (std::optional<uint64_t> bits = number_of(member, DW_AT_bit_size))
      return "of " + counted(*bits, "bit");
    return dwarf_hasattr(&member, DW_AT_virtuality) ? "as a virtual base"
                                                    : fmt::format("at offset {}", offset);
  }

  TypeDefinition read_type(Dwarf_Die die) const {
    TypeDefinition type{.size = number_of(die, DW_AT_byte_size).value_or(0), .place = place_of(die)};
    for_each_child(die, [&](Dwarf_Die child, int tag) {
      if (tag == DW_TAG_enumerator) {
        uint64_t mask = type.size && type.size < 8 ? (uint64_t{1} << 8 * type.size) - 1 : ~uint64_t{0};
        type.parts.push_back(fmt::format("`{}` = {}", text_of(child, DW_AT_name),
                                         number_of(child, DW_AT_const_value).value_or(0) & mask));
      } else if (tag == DW_TAG_subprogram) {
        // gcc and clang disagree on a destructor's slot.
        if (dwarf_hasattr(&child, DW_AT_vtable_elem_location) &&
            !text_of(child, DW_AT_name).starts_with('~') &&
            !text_of(child, DW_AT_name).starts_with("operator "))
          type.virtuals[number_of(child, DW_AT_vtable_elem_location).value_or(0)] =
              text_of(child, DW_AT_name);
      } else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
                 !dwarf_hasattr(&child, DW_AT_declaration)) {
        std::string_view name = text_of(child, DW_AT_name);
        std::string kind = describe_type(child);
        std::string label = tag == DW_TAG_inheritance   ? "the base `" + kind + "`"
                            : name.starts_with("_vptr") ? "the vtable pointer"
                                                        : fmt::format("`{}` ({})", name, kind);
        type.parts.push_back(label + " " + describe_position(child));
        add_named_types(child, kind.ends_with("pointer") ? type.pointed_to : type.embedded);
      }
    });
    return type;
  }

  void read_entity(Dwarf_Die die) {
    if (!dwarf_hasattr_integrate(&die, DW_AT_external) || dwarf_hasattr_integrate(&die, DW_AT_artificial))
      return;
    std::string_view name = text_of(die, DW_AT_name), symbol = text_of(die, DW_AT_linkage_name);
    if (symbol.empty()) symbol = text_of(die, DW_AT_MIPS_linkage_name);
    if (symbol.empty()) symbol = name;
    if (symbol.empty() || is_runtime_symbol(symbol) || contains(symbol, "_GLOBAL__N")) return;
    auto [slot, is_new] = info_.entities.try_emplace(std::string(symbol));
    if (!is_new) return;
    EntityDefinition& entity = slot->second;
    entity = {std::string(name), place_of(die),
              static_cast<int>(number_of(die, DW_AT_decl_column).value_or(0))};
    add_named_types(die, entity.types);
    for_each_child(die, [&](Dwarf_Die child, int tag) {
      if (tag == DW_TAG_formal_parameter) add_named_types(child, entity.types);
    });
  }

  // dwarf_decl_file() takes file 0 for "none", which in DWARF 5 is clang's number for the main source.
  SourcePlace place_of(Dwarf_Die die) const {
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    if (dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_file, &attribute), &index) != 0) return {};
    const char* file = attribute.cu != unit_.cu ? dwarf_decl_file(&die)
                       : files_                 ? dwarf_filesrc(files_, index, nullptr, nullptr)
                                                : nullptr;
    if (!file) return {};
    return {join_path(text_of(unit_, DW_AT_comp_dir), file),
            static_cast<int>(number_of(die, DW_AT_decl_line).value_or(0))};
  }

  Dwarf_Die unit_;
  DebugInfo& info_;
  Dwarf_Files* files_ = nullptr;
  std::unordered_map<const void*, std::string> names_;
  std::vector<Dwarf_Die> types_, entities_;
};

}  // namespace

DebugInfo read_debug_info(const ElfFile& file) {
  DebugInfo info;
  if (!has_debug_info(file)) return info;
  // libdw reads one .debug_info of an object, and DwarfFile relocates only 32-bit offsets.
  bool is_object = file.header().type == ET_REL;
  if (file.section(".debug_types") || std::ranges::count(file.sections(), ".debug_info", &Section::name) > 1)
    file.bytes().fail(kTypeUnits);
  DwarfFile dwarf(file);
  Dwarf_CU* unit = nullptr;
  uint8_t kind = 0;
  int end = 0;
  for (Dwarf_Die root;
       (end = dwarf_get_units(dwarf.get(), unit, &unit, nullptr, &kind, &root, nullptr)) == 0;) {
    uint8_t offset_size = 0;
    dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &offset_size);
    if (is_object && offset_size == 8) file.bytes().fail("its debug information is in the 64-bit format");
    if (kind == DW_UT_type) file.bytes().fail(kTypeUnits);
    info.is_split |= kind == DW_UT_skeleton;
    if (kind == DW_UT_compile) UnitReader(root, info).read();
  }
  if (end < 0) file.bytes().fail(std::string("its debug information is damaged: ") + dwarf_errmsg(-1));
  return info;
}

}  // namespace ldproof
