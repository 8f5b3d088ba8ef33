#include "rules/log/log_text.h"

#include "elf/demangle.h"
#include "rules/context.h"

namespace ldproof {
namespace {

// The texts may hold {file}, {name}, {names}, {version}, {provider} and {detail}.
struct TextRule {
  Symptom::Kind kind;
  Code code;
  const char* message;
  const char* meaning;  // what else the words do, or do not, prove
  const char* advice;
};

constexpr const char* kFreshCopy = "fetch or build the file again; a Git LFS pointer needs `git lfs pull`";
constexpr const char* kNewerDriver =
    "install a newer NVIDIA driver, or packages built for the CUDA release that the driver supports";

constexpr TextRule kTextRules[] = {
    {Symptom::kHeaderAbsent, Code::kHeaderMissing, "the compiler cannot find the header `{name}`",
     "no linker or loader was involved, so -L and LD_LIBRARY_PATH cannot help",
     "install the development package that has it, or name its folder with -I"},
    {Symptom::kStandardTooOld, Code::kStandardTooOld,
     "the code needs C++{version}, and was compiled as an older standard",
     "the last -std= on the command line wins",
     "compile with -std=c++{version}; in CMake, set CMAKE_CXX_STANDARD, and for nvcc CMAKE_CUDA_STANDARD, to "
     "{version}"},
    {Symptom::kLinkLibraryAbsent, Code::kLibraryMissing, "the linker finds no library for `-l{name}`",
     "it looks for lib{name}.so and lib{name}.a only; a file such as lib{name}.so.1 does not count",
     "install the development package, or name the folder with -L; LD_LIBRARY_PATH is not searched for -l"},
    {Symptom::kLinkDependencyAbsent, Code::kLibraryMissing,
     "the linker cannot find `{name}`, which {file} needs", "-L does not serve a library's own dependencies",
     "name its folder with -Wl,-rpath-link,FOLDER"},
    {Symptom::kLinkLibraryUnlisted, Code::kLibraryNotLinked,
     "`{provider}` defines a symbol that the code uses, and is not on the link line",
     "a dependency's own dependencies do not count", "add `{provider}` to the link line, after the objects"},
    {Symptom::kLinkUndefined, Code::kSymbolMissing, "the linker finds no definition of {names}",
     "the text cannot tell an omitted library from a wrong order, a hidden symbol or another ABI", ""},
    {Symptom::kLinkDuplicate, Code::kMultipleDefinition,
     "the linker finds more than one definition of {names}", "",
     "keep one definition; in a header, make it `inline`, or declare it `extern` and define it in one "
     "source"},
    {Symptom::kLinkBadFile, Code::kLibraryInvalid, "the linker cannot read {file} as a library", "",
     kFreshCopy},
    {Symptom::kLinkOtherCpu, Code::kWrongArchitecture,
     "{file} is built for another CPU or word size than the link", "", "use a build of it for the target"},
    {Symptom::kLinkSkipped, Code::kWrongArchitecture,
     "the only library found, {file}, is built for another CPU or word size", "",
     "use a build of it for the target"},
    {Symptom::kLinkNotPic, Code::kNotPositionIndependent,
     "an object that was compiled without -fPIC is linked into position-independent output", "",
     "compile it, or the static library that holds it, with -fPIC; in CMake, set POSITION_INDEPENDENT_CODE"},
    {Symptom::kLibraryAbsent, Code::kLibraryMissing, "the loader found no usable `{name}`",
     "it says the same of a file that is there but is built for another CPU", ""},
    {Symptom::kLibraryUnopened, Code::kLibraryMissing, "the loader could not open `{name}`: {detail}",
     "the file may well be there; the reason is the system's", ""},
    {Symptom::kBadFile, Code::kLibraryInvalid, "{file} is not a library that can be loaded",
     "the loader stops at such a file, even if a good copy comes later on the path", kFreshCopy},
    {Symptom::kWrongClass, Code::kWrongArchitecture,
     "the only `{name}` found has the wrong word size ({detail})", "",
     "install a build with the program's word size"},
    {Symptom::kUndefined, Code::kSymbolMissing, "{file} needs {names}, which no loaded library defines", "",
     ""},
    {Symptom::kLookupFailed, Code::kSymbolMissing,
     "the program looked up {names} in {file}, which does not export it", "the library itself loaded",
     "use a release that has the function; a C++ function needs extern \"C\" to be found by its plain name"},
    {Symptom::kVersionAbsent, Code::kVersionMissing,
     "`{provider}` lacks version {version}, which {file} needs",
     "the text cannot tell whether a newer copy lost to this one", ""},
    {Symptom::kStaticTls, Code::kStaticTlsExhausted, "no static thread-local storage is left for {file}",
     "libraries that were opened earlier may have used it up",
     "load it at the start with LD_PRELOAD, or import its package first"},
    {Symptom::kExecutableStack, Code::kMappingRefused,
     "{file} asks for an executable stack, which was refused",
     "dlopen refuses that from glibc 2.41 on, and so do some sandboxes",
     "relink it with -Wl,-z,noexecstack or, if it runs no code on the stack, use `patchelf "
     "--clear-execstack`"},
    {Symptom::kMappingFailed, Code::kMappingRefused, "the kernel would not map {file}",
     "a noexec mount does that, and so does a limit on address space",
     "look at `findmnt -T` for the file, and at `ulimit -v`"},
    {Symptom::kMisaligned, Code::kMappingRefused, "a segment of {file} does not fit the page size",
     "stripping after patchelf does that, and so does a 4 KB build on 64 KB pages",
     "install it afresh, or relink it with -Wl,-z,max-page-size=65536"},
    {Symptom::kPreloadIgnored, Code::kLibraryMissing,
     "`{name}` from {provider} was not loaded, and the program went on without it", "",
     "correct the entry in {provider}, or remove it"},
    {Symptom::kInitAbsent, Code::kPythonInitMissing,
     "the extension module `{name}` does not export PyInit_{name}", "",
     "make the file's name and the module's name in its source the same, and keep the function visible"},
    {Symptom::kCauseHidden, Code::kNotChecked,
     "a native extension is missing or did not load, and the log does not say why",
     "frameworks catch the loader's error and fail later", ""},
    {Symptom::kStubDriver, Code::kStubLibrary,
     "the CUDA toolkit's link-time stub was loaded in place of the driver's libcuda.so.1", "",
     "take the `stubs` folder out of LD_LIBRARY_PATH, run paths and ld.so.conf"},
    {Symptom::kDriverTooOld, Code::kDriverMismatch, "the NVIDIA driver is older than the CUDA runtime needs",
     "the runtime says the same when it finds no driver at all", kNewerDriver},
    {Symptom::kDriverMixed, Code::kDriverMismatch,
     "the loaded NVIDIA driver library does not match the kernel module",
     "a `compat` folder on the path does that, and so does an upgrade without a reboot",
     "use the host driver's own libraries"},
    {Symptom::kNoGpuCode, Code::kGpuArchMissing, "a library has no device code for this GPU",
     "the text does not say which library",
     "install a build for the GPU's compute capability, or rebuild with it in TORCH_CUDA_ARCH_LIST"},
    {Symptom::kVersionSkew, Code::kVersionSkew,
     "{name} {provider} was loaded by code that was compiled against {version}", "", ""},
    {Symptom::kMixedFamily, Code::kVersionSkew, "cuDNN's libraries come from different releases", "", ""},
    {Symptom::kSublibraryFailed, Code::kLibraryMissing,
     "cuDNN could not load one of its own libraries, or something that it needs", "", ""},
    {Symptom::kRanksDiffer, Code::kRankMismatch,
     "the ranks loaded different NCCL releases, {version} and {provider}", "",
     "start each rank under `ldproof run -o 'reports/{{host}}-{{rank}}.json' --`, then compare them with "
     "`ldproof diff reports`"},
    {Symptom::kTwoRuntimes, Code::kDuplicateRuntime,
     "two OpenMP runtimes are in one process, `{provider}` and {file}", "",
     "use builds that share one runtime"},
};

Strings names_in(const SymptomGroup& group) {
  Strings names;
  for (const Symptom* symptom : group) {
    auto is_longer = [&](const Symptom* other) {
      return is_mangled(other->name) && other->name != symptom->name &&
             other->name.starts_with(symptom->name);
    };
    bool was_cut = demangle(symptom->name) == symptom->name && std::ranges::any_of(group, is_longer);
    if (symptom->kind == group[0]->kind && !was_cut) add_unique(names, symptom->name);
  }
  return names;
}

// What a symbol's own spelling gives away.
void add_symbol_hints(const Symptom& symptom, Diagnosis& diagnosis) {
  std::string readable = demangle(symptom.name);
  auto hint = [&](const std::string& text) { diagnosis.add_fact("hint", text); };
  if (is_mangled(symptom.name) && readable == symptom.name)
    hint("the name does not demangle, so the log has probably cut it short");
  if (any_glob_matches(
          "c10::* at::* torch::* caffe2::* *?for?c10::* *?for?torch::* _ZN3c10* _ZN2at* _ZN5torch*",
          readable))
    hint(symptom.kind == Symptom::kUndefined ? "it is libtorch's: an extension that was built for another "
                                               "torch release, or for a CUDA build of it, fails this way"
                                             : "it is libtorch's: `ldproof flags` prints the libraries and "
                                               "the ABI flag that the installed one needs");
  if (contains(readable, "__cxx11") || contains(readable, "abi:cxx11"))
    hint(
        "its user was compiled with -D_GLIBCXX_USE_CXX11_ABI=1; a provider compiled with 0 does not have it");
  else if (contains(readable, "std::basic_string<") || contains(readable, "std::string"))
    hint(
        "its user was compiled with -D_GLIBCXX_USE_CXX11_ABI=0; a provider compiled with 1 does not have it");
  if (any_glob_matches("Py[A-Z_]* _Py[A-Z_]*", readable))
    hint("it is Python's: a module that was built for another Python release fails this way");
  if (!symptom.version.empty())
    hint(
        fmt::format("it is wanted at version {}, so the library that was loaded for it is probably older "
                    "than the one it was built against",
                    symptom.version));
}

// The command that settles the matter on the machine that wrote the log.
std::optional<Remedy> next_step(const Symptom& symptom) {
  if (symptom.kind < Symptom::kLinkLibraryAbsent) {
    if (!any_glob_matches("torch/* ATen* c10/* PyTorch*", symptom.name)) return std::nullopt;
    return advice("print the flags that the installed libtorch needs", {"ldproof", "flags"});
  }
  if (symptom.kind < Symptom::kLibraryAbsent)
    return advice("for the cause and a checked fix, put `ldproof link --` before the link command");
  if (symptom.kind == Symptom::kRanksDiffer) return std::nullopt;
  if (symptom.kind == Symptom::kDriverTooOld || symptom.kind == Symptom::kDriverMixed)
    return advice("on that machine, compare the driver's and the runtimes' versions",
                  {"ldproof", "versions"});
  std::string target = symptom.program.empty() ? symptom.object : symptom.program;
  bool is_in_the_files = symptom.kind < Symptom::kStubDriver && symptom.kind != Symptom::kStaticTls &&
                         symptom.kind != Symptom::kLookupFailed;
  if (is_in_the_files && contains(target, "/") && !target.starts_with('-'))
    return advice("on that machine, find the cause and a checked fix", {"ldproof", "check", target});
  return advice(
      "on that machine, put `ldproof run --` before the failing command, for the cause and a checked fix");
}

std::string culprit_in(const Symptom& symptom) {
  if (symptom.kind == Symptom::kVersionAbsent) return symptom.provider;
  if (symptom.kind == Symptom::kWrongClass || symptom.kind == Symptom::kPreloadIgnored) return symptom.name;
  // At the start the loader names the program, although one of its libraries may be the requester.
  return symptom.object;
}

std::string dotted(std::string version) {
  std::erase(version, ' ');
  std::replace(version.begin(), version.end(), ',', '.');
  return version;
}

}  // namespace

std::optional<Diagnosis> diagnose_text(const SymptomGroup& group, bool passes_here) {
  const Symptom* strongest = group[0];
  for (const Symptom* other : group)
    if (other->kind == strongest->kind && other->kind != Symptom::kUndefined &&
        compare_versions(other->version, strongest->version) > 0)
      strongest = other;
  const Symptom& symptom = *strongest;
  const auto* rule = std::find_if(std::begin(kTextRules), std::end(kTextRules),
                                  [&](const TextRule& r) { return r.kind == symptom.kind; });
  if (rule == std::end(kTextRules)) return std::nullopt;
  auto fill = [&](const char* text) {
    using fmt::arg;
    return fmt::format(
        fmt::runtime(text),
        arg("file", symptom.object.empty() ? "a library" : "`" + base_name(symptom.object) + "`"),
        arg("name", symptom.name), arg("names", symbol_list(names_in(group))),
        arg("version", dotted(symptom.version)),
        arg("provider", symptom.kind == Symptom::kVersionSkew ? dotted(symptom.provider) : symptom.provider),
        arg("detail", symptom.detail));
  };
  Diagnosis diagnosis{rule->code, severity_in_log(group), fill(rule->message), culprit_in(symptom)};
  diagnosis.subjects = {
      {Subject::kTopic, join({std::to_string(symptom.kind), symptom.name, symptom.provider}, "\n")}};
  add_log_facts(group, diagnosis);
  if (symptom.kind == Symptom::kCauseHidden) diagnosis.severity = Severity::kWarning;
  if (*rule->meaning) diagnosis.add_fact("meaning", fill(rule->meaning));
  if (symptom.kind == Symptom::kUndefined || symptom.kind == Symptom::kLinkUndefined)
    add_symbol_hints(symptom, diagnosis);
  if (symptom.from_ldd)
    diagnosis.add_fact(
        "caveat", "this is from ldd, which does not know what an interpreter or an earlier import supplies");
  if (diagnosis.severity == Severity::kNote)
    diagnosis.message += symptom.detail.empty() ? "; the program can do without it" : "; " + symptom.detail;
  if (*rule->advice) diagnosis.advise(fill(rule->advice));
  if (symptom.kind == Symptom::kVersionAbsent && any_glob_matches("GLIBC_[0-9]*", symptom.version))
    diagnosis.advise(
        "use a build for an older glibc, or a newer system or container; glibc cannot be swapped through "
        "LD_LIBRARY_PATH");
  if (passes_here) {
    diagnosis.advise("put `ldproof run --` before the failing command, in the job's own environment");
  } else if (auto step = next_step(symptom)) {
    diagnosis.offer(std::move(*step));
  }
  return diagnosis;
}

}  // namespace ldproof
