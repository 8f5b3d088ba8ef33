// Words the causes that symbol_cause.cpp finds, one diagnosis for each code and provider.
#include "elf/demangle.h"
#include "elf/near_miss.h"
#include "packages/python_layout.h"
#include "rules/library_search.h"
#include "rules/remedies.h"
#include "rules/symbols/symbol_cause.h"

namespace ldproof {
namespace {

struct Fault {
  SymbolCause cause;  // of the first symbol
  Strings symbols;
  Severity severity = Severity::kNote;
  bool is_lazy = true;
};

// The family of a library, such as torch, counts as one provider even where its packages are several.
std::string provider_party(const Case& c, ObjectId id) {
  const ComponentRule* rule = c.machine.components.rule(c.process[id].lookup_path);
  return rule && !rule->family.empty() ? std::string(rule->family) : c.party_of(id);
}

// Where two long signatures part, with a little on either side.
std::string first_difference(const std::string& wanted, const std::string& other) {
  constexpr size_t kBefore = 20, kShown = 90;
  std::string a = demangle(wanted), b = demangle(other);
  size_t at = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  at -= std::min(at, kBefore);
  return fmt::format("wanted `...{}`, found `...{}`", a.substr(at, kShown), b.substr(at, kShown));
}

class FaultWriter {
 public:
  FaultWriter(Case& c, ObjectId requester, const SymbolInquiry& inquiry, const Fault& fault)
      : c_(c),
        requester_(requester),
        inquiry_(inquiry),
        fault_(fault),
        cause_(fault.cause),
        provider_(cause_.provider) {}

  void write() {
    std::string_view code = cause_.code;
    Diagnosis& diagnosis = code == "library-shadowed"
                               ? add_shadowing(c_, fault_.severity, *cause_.copy,
                                               fmt::format("{}, which the selected `{}` does not define",
                                                           need(), c_.name_of(provider_)),
                                               ", defines it")
                           : code == "abi-mismatch"       ? other_abi()
                           : code == "signature-changed"  ? other_signature()
                           : code == "symbol-hidden"      ? hidden()
                           : code == "linkage-mismatch"   ? other_linkage()
                           : code == "symbol-not-global"  ? not_global()
                           : code == "library-not-linked" ? not_linked()
                                                          : missing();
    Strings& evidence = diagnosis.finding.evidence;
    evidence.push_back(labelled("wanted by", c_.describe(requester_)));
    if (fault_.symbols.size() > 1)
      evidence.push_back(
          labelled("likewise", symbol_list({fault_.symbols.begin() + 1, fault_.symbols.end()})));
    if (is_mangled(fault_.symbols[0])) evidence.push_back(labelled("mangled", fault_.symbols[0]));
    if (fault_.is_lazy)
      evidence.push_back(
          labelled("when", "binding is lazy, so the program starts and dies at the first such call"));
    if (code != "library-shadowed") link_to_other_faults(diagnosis);
  }

 private:
  std::string need() const {
    return fmt::format("`{}` needs `{}`", c_.name_of(requester_), brief_symbol(fault_.symbols[0]));
  }

  Diagnosis& add(const std::string& clause, ObjectId culprit) {
    return c_.add(cause_.code, fault_.severity, need() + clause, c_.path_of(culprit));
  }

  std::vector<ObjectId> family() const {
    std::vector<ObjectId> members = c_.process.closure_of(requester_);
    std::erase_if(members, [&](ObjectId id) {
      return provider_ == kNoObject ? id == requester_
                                    : provider_party(c_, id) != provider_party(c_, provider_);
    });
    return members;
  }

  void link_to_other_faults(Diagnosis& diagnosis) const {
    std::string party = c_.party_of(requester_);
    if (provider_ != kNoObject) {
      diagnosis.causes.push_back("symbols " + party + " " + provider_party(c_, provider_));
      diagnosis.explains = {provider_key(c_.process[provider_].realpath), "requester " + party};
    }
    if (!cause_.provider_is_certain) diagnosis.causes.push_back(std::string(cause_.code) + party);
    for (ObjectId id : cause_.provider_is_certain ? std::vector{provider_} : inquiry_.suspects())
      diagnosis.symptom_of.push_back(file_key(c_.process[id].realpath));
    diagnosis.symptom_of.push_back(file_key(c_.process[requester_].realpath));
    if (std::string_view(cause_.code) == "symbol-missing")
      diagnosis.symptom_of.push_back("requester " + party);
  }

  Diagnosis& other_abi() {
    std::string theirs = string_abi_flag(string_abi_of(cause_.other));
    Diagnosis& diagnosis = add(
        fmt::format(", which `{}` has for the other `std::string` ABI", c_.name_of(provider_)), requester_);
    diagnosis.finding.evidence = {
        labelled("exists", "`" + demangle(cause_.other) + "`"),
        labelled("in", c_.describe(provider_) + ", built with " + theirs),
        labelled("but", fmt::format("`{}` was built with {}", c_.name_of(requester_),
                                    string_abi_flag(string_abi_of(fault_.symbols[0]))))};
    add_broken_pins(c_, diagnosis, requester_, family());
    add_rebuild_advice(c_, diagnosis, requester_, provider_, theirs);
    return diagnosis;
  }

  Diagnosis& other_signature() {
    Diagnosis& diagnosis =
        add(fmt::format(", which `{}` has with other parameters: it was built for another release",
                        c_.name_of(provider_)),
            requester_);
    diagnosis.finding.evidence = {labelled("nearest", "`" + brief_symbol(cause_.other) + "`"),
                                  labelled("in", c_.describe(provider_))};
    if (brief_symbol(cause_.other) != demangle(cause_.other))
      diagnosis.finding.evidence.push_back(
          labelled("differs", first_difference(fault_.symbols[0], cause_.other)));
    add_broken_pins(c_, diagnosis, requester_, family());
    add_rebuild_advice(c_, diagnosis, requester_, provider_);
    return diagnosis;
  }

  Diagnosis& hidden() {
    Diagnosis& diagnosis =
        add(fmt::format(", which `{}` defines but does not export", c_.name_of(provider_)), provider_);
    diagnosis.finding.evidence = {labelled("hidden in", c_.describe(provider_))};
    add_broken_pins(c_, diagnosis, requester_, family());
    diagnosis.remedies.push_back(advice(
        c_.process[provider_].elf->is_program()
            ? fmt::format("link `{}` with -rdynamic, so that it exports its symbols", c_.name_of(provider_))
            : fmt::format("export it from `{}`: add the export macro or "
                          "`__attribute__((visibility(\"default\")))`, and check the version script",
                          c_.name_of(provider_))));
    return diagnosis;
  }

  Diagnosis& other_linkage() {
    bool wants_c = !is_mangled(fault_.symbols[0]);
    Diagnosis& diagnosis =
        add(fmt::format(" with {} linkage, and `{}` defines it with {} linkage", wants_c ? "C" : "C++",
                        c_.name_of(provider_), wants_c ? "C++" : "C"),
            provider_);
    diagnosis.finding.evidence = {
        labelled("exists", fmt::format("`{}` in {}", demangle(cause_.other), c_.describe(provider_)))};
    diagnosis.remedies.push_back(
        advice(fmt::format("declare it `extern \"C\"` in the sources of `{}`, and rebuild that",
                           c_.name_of(wants_c ? provider_ : requester_))));
    return diagnosis;
  }

  Diagnosis& not_global() {
    Diagnosis& diagnosis =
        add(fmt::format(", which `{}` defines; but that was loaded with RTLD_LOCAL", c_.name_of(provider_)),
            provider_);
    const Load& load = c_.process.loads()[c_.process[provider_].load];
    diagnosis.finding.evidence = {
        labelled("defined in", c_.describe(provider_)),
        labelled("loaded by", fmt::format("dlopen of `{}` by `{}`, without RTLD_GLOBAL", load.call.name,
                                          c_.name_of(load.caller)))};
    diagnosis.causes = {"local " + c_.process[provider_].realpath};
    diagnosis.remedies.push_back(
        preload(c_, c_.process[provider_].lookup_path, "which makes its symbols global"));
    diagnosis.remedies.push_back(advice(
        fmt::format("open `{}` with RTLD_GLOBAL first{}, or link `{}` against it", c_.name_of(provider_),
                    c_.is_python(load.caller) ? " (in Python: `ctypes.CDLL(path, ctypes.RTLD_GLOBAL)`)" : "",
                    c_.name_of(requester_))));
    return diagnosis;
  }

  Diagnosis& not_linked() {
    std::string library = base_name(cause_.other);
    std::string_view stem = LibraryName(cause_.other).stem;
    Diagnosis& diagnosis =
        add(fmt::format(", which `{}` defines; but it is not linked against that", library), requester_);
    diagnosis.finding.evidence = {labelled("defined in", c_.describe(cause_.other))};
    diagnosis.remedies.push_back(advice(fmt::format(
        "link `{}` with {}, after its objects", c_.name_of(requester_),
        shell_line({"-L" + dir_name(cause_.other), stem.starts_with("lib") && library.ends_with(".so")
                                                       ? "-l" + std::string(stem.substr(3))
                                                       : "-l:" + library}))));
    diagnosis.remedies.push_back(preload(c_, cause_.other, "until then"));
    return diagnosis;
  }

  Diagnosis& missing() {
    Diagnosis& diagnosis = add(", which nothing defines", requester_);
    Strings& evidence = diagnosis.finding.evidence;
    if (provider_ != kNoObject) evidence.push_back(labelled("not in", c_.describe(provider_)));
    if (!cause_.other.empty()) evidence.push_back(labelled("nearest", "`" + demangle(cause_.other) + "`"));
    if (provider_ != kNoObject && provider_party(c_, provider_) == "torch" &&
        contains(fault_.symbols[0], "4cuda") && c_.process.loaded("libc10_cuda.so") == kNoObject)
      evidence.push_back(labelled("cause",
                                  "it is a CUDA function, and no CUDA part of torch is loaded: a CUDA build "
                                  "needs torch's CUDA build"));
    for (const BrokenPin& pin : add_broken_pins(c_, diagnosis, requester_, family()))
      for (ObjectId id : provider_ == kNoObject ? inquiry_.suspects() : std::vector{provider_})
        if (provider_ != kNoObject || c_.package_of(id) == pin.installed)
          diagnosis.finding.culprit = c_.path_of(id);
    add_other_copy(diagnosis);
    add_rebuild_advice(c_, diagnosis, requester_, provider_);
    return diagnosis;
  }

  void add_other_copy(Diagnosis& diagnosis) const {
    if (provider_ == kNoObject || fault_.severity == Severity::kNote) return;
    for (const std::string& path :
         libraries_named(c_, requester_, LibraryName(c_.process[provider_].path).stem)) {
      if (base_name(path) != c_.name_of(provider_) || !could_serve(c_, path) ||
          !c_.machine.system.elf(path)->symbols().find(fault_.symbols[0]))
        continue;
      diagnosis.finding.evidence.push_back(
          labelled("exists", c_.describe(path) + ", which defines it and is not on the search path"));
      diagnosis.remedies.push_back(preload(c_, path, "which defines it"));
      return;
    }
  }

  Case& c_;
  ObjectId requester_;
  const SymbolInquiry& inquiry_;
  const Fault& fault_;
  const SymbolCause& cause_;
  ObjectId provider_;
};

// For a plugin, an undefined symbol is normal unless the evidence points at a library of somebody else's.
bool is_attributable(const Case& c, ObjectId requester, const SymbolCause& cause) {
  std::string_view code = cause.code;
  if (!cause.provider_is_certain || code == "symbol-not-global") return false;
  const Package* owner = c.package_of(requester);
  if (!owner || code == "library-shadowed") return true;
  if (owner == c.package_of(cause.provider)) return false;
  return code != "symbol-missing" || !c.machine.packages.broken_pins(*owner).empty();
}

void diagnose_python_symbols(Case& c, Severity severity, ObjectId requester, const Strings& symbols) {
  const auto& order = c.process.load_order();
  auto python = std::find_if(order.begin(), order.end(), [&](ObjectId id) { return c.is_python(id); });
  if (python == order.end()) {
    c.add("not-checked", Severity::kNote,
          fmt::format("`{}` takes {} from a Python interpreter; name one with --python to check them",
                      c.name_of(requester), counted(symbols.size(), "symbol")),
          c.path_of(requester))
        .causes = {"no interpreter"};
    return;
  }
  Diagnosis& diagnosis = c.add("python-abi-mismatch", severity,
                               fmt::format("`{}` needs {}, which this Python does not have",
                                           c.name_of(requester), symbol_list(symbols)),
                               c.path_of(requester));
  diagnosis.causes = {"python " + c.party_of(requester)};
  diagnosis.finding.evidence = {labelled("python", c.describe(*python)),
                                labelled("wanted by", c.describe(requester))};
  diagnosis.remedies.push_back(
      reinstall_owner(c.machine, c.process[requester].lookup_path)
          .value_or(advice("rebuild it for this Python, or run the Python that it was built for")));
}

}  // namespace

void diagnose_undefined_symbols(Case& c, const Load& load, const std::vector<const Failure*>& failures) {
  constexpr size_t kMostInquiries = 48;
  ObjectId requester = failures[0]->requester;
  std::vector<const Failure*> open;
  Strings python_symbols;
  std::vector<const DynamicSymbols*> hosts;
  for (const std::string& host : c.situation.hosts) hosts.push_back(&c.machine.system.elf(host)->symbols());
  for (const Failure* failure : failures) {
    HashedName name(failure->name);
    if (std::any_of(hosts.begin(), hosts.end(),
                    [&](const DynamicSymbols* host) { return host->find(name).has_value(); }))
      continue;
    bool is_for_python =
        is_python_api(failure->name) && (c.process.loads().size() > 1 || !c.process[0].elf->is_program());
    is_for_python ? python_symbols.push_back(failure->name) : open.push_back(failure);
  }
  if (!python_symbols.empty())
    diagnose_python_symbols(c,
                            c.situation.may_be_unused ? Severity::kNote : c.severity_of(load, *failures[0]),
                            requester, python_symbols);
  if (open.empty()) return;

  SymbolInquiry inquiry(c, requester);
  std::vector<Fault> faults;
  Strings unjudged;
  // Those that stop the load come first. Past a few dozen, the rest have the same causes.
  std::stable_partition(open.begin(), open.end(), [](const Failure* failure) { return !failure->is_lazy; });
  size_t current = 0;
  // A packaged plugin that links nothing of anybody else's has nobody to blame.
  const Package* owner = c.package_of(requester);
  bool can_attribute = !c.situation.host_unknown || !owner ||
                       std::any_of(inquiry.suspects().begin(), inquiry.suspects().end(),
                                   [&](ObjectId id) { return c.package_of(id) != owner; });
  bool is_judged = false;
  for (size_t i = 0; i < open.size(); ++i) {
    if (i < kMostInquiries && can_attribute) {
      SymbolCause cause = inquiry.cause_of(*open[i]);
      is_judged = !c.situation.host_unknown || is_attributable(c, requester, cause);
      auto is_alike = [&](const Fault& fault) {
        return std::string_view(fault.cause.code) == cause.code && fault.cause.provider == cause.provider;
      };
      current = std::find_if(faults.begin(), faults.end(), is_alike) - faults.begin();
      if (is_judged && current == faults.size()) faults.push_back({cause});
    }
    (is_judged ? faults[current].symbols : unjudged).push_back(open[i]->name);
    if (!is_judged) continue;
    faults[current].severity = std::max(faults[current].severity, c.severity_of(load, *open[i]));
    faults[current].is_lazy &= open[i]->is_lazy;
  }
  for (const Fault& fault : faults) {
    for (ObjectId id :
         fault.cause.provider_is_certain ? std::vector{fault.cause.provider} : std::vector<ObjectId>())
      if (auto damage =
              check_package_records(c.machine, c.process[id].lookup_path, fault.severity != Severity::kNote))
        c.found.push_back(std::move(*damage));
    FaultWriter(c, requester, inquiry, fault).write();
  }
  if (!unjudged.empty() && faults.empty())
    c.add("not-checked", Severity::kNote,
          fmt::format("`{}` takes {} from a host that is not here, such as {}", c.name_of(requester),
                      counted(unjudged.size(), "symbol"), symbol_list({unjudged[0]})),
          c.path_of(requester))
        .causes = {"plugins of " + c.party_of(requester)};
}

}  // namespace ldproof
