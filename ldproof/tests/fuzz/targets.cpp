// One libFuzzer target for each parser; LDPROOF_FUZZ_TARGET picks it. Refusing with InputError is the only
// way in which a parser may fail.
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "components/components.h"
#include "components/gpu_code.h"
#include "elf/archive.h"
#include "elf/demangle.h"
#include "logs/log_reader.h"
#include "observe/audit_log.h"
#include "report/json.h"

namespace ldproof {
namespace {

// A copy on the heap, where the sanitizer sees a read past its end.
auto as_file(std::string_view bytes) { return MappedFile::from_memory(std::string(bytes), "input"); }

const std::string& empty_root() {
  static const std::string kRoot = std::filesystem::absolute("empty-root");
  std::filesystem::create_directory(kRoot);
  return kRoot;
}

void fuzz_elf(std::string_view bytes) {
  ElfFile file(as_file(bytes));
  file.build_id();
  file.minimum_kernel();
  file.sections();
  for (const Symbol& symbol : file.symbols().exports()) {
    file.symbols().find(symbol.name);
    file.content_of(symbol);
  }
  for (const Reference& reference : file.relocations().references) file.symbols().version(reference.symbol);
  count_relative_relocations(file);
}

// The input is the program, its library and its loader at once.
void fuzz_loader(std::string_view bytes) {
  System system(empty_root());
  for (const char* path : {"/app", "/lib/libsample.so", "/lib64/ld-linux-x86-64.so.2"})
    system.files.overlay(path, as_file(bytes));
  Process process(system, {"/app", {{"LD_LIBRARY_PATH", "/lib"}}}, Depth::kSymbols);
  process.open({.name = "libsample.so", .mode = kOpenLazy | kOpenGlobal});
  process.settle();
  Packages packages(system);
  Components components(system, packages);
  components.identify("/app");
  components.compiled_against("/app");
}

void fuzz_fatbin(std::string_view bytes) { read_gpu_code(ElfFile(as_file(bytes)), {"sm_90"}); }

void fuzz_archive(std::string_view bytes) {
  Archive archive(as_file(bytes));
  for (const auto& entry : archive.index()) demangle(archive.members().at(entry.member).name);
}

void fuzz_cache(std::string_view bytes) {
  LdCache cache(as_file(bytes));
  if (cache.size()) cache.named(cache[cache.size() / 2].name);
}

void fuzz_packages(std::string_view bytes) {
  FileSystem files(empty_root());
  for (const char* path : {"/site/a-1.dist-info/RECORD", "/site/a-1.dist-info/METADATA",
                           "/env/conda-meta/a-1-0.json", "/var/lib/dpkg/status", "/var/lib/dpkg/info/a.list"})
    files.overlay(path, as_file(bytes));
  for (const auto& database :
       {read_pip_database(files, "/site"), read_conda_database(files, "/env"), read_dpkg_database(files)}) {
    if (!database) continue;
    database->claims(join({database->location() == "/" ? "" : database->location(), "lib/liba.so"}, "/"));
    database->libraries();
    for (const Package* package : database->packages())
      for (const Requirement& requirement : database->requirements(*package))
        requirement.accepts(package->version);
  }
}

// Where the pieces end must not matter.
void fuzz_log(std::string_view bytes) {
  LogReader whole, pieces;
  whole.feed(bytes);
  for (size_t at = 0; at < bytes.size(); at += 7) pieces.feed(bytes.substr(at, 7));
  if (whole.finish().symptoms.size() != pieces.finish().symptoms.size()) std::abort();
}

void fuzz_audit(std::string_view bytes) { parse_audit_log(bytes); }

// What was read can be saved and read again.
void fuzz_report(std::string_view bytes) {
  std::string saved = to_json(parse_report(bytes, "input"));
  if (to_json(parse_report(saved, "saved")) != saved) std::abort();
}

using Target = void (*)(std::string_view);

Target chosen_target() {
  constexpr std::pair<std::string_view, Target> kTargets[] = {
      {"elf", fuzz_elf},         {"loader", fuzz_loader}, {"fatbin", fuzz_fatbin},
      {"archive", fuzz_archive}, {"cache", fuzz_cache},   {"packages", fuzz_packages},
      {"log", fuzz_log},         {"audit", fuzz_audit},   {"report", fuzz_report}};
  const char* wanted = std::getenv("LDPROOF_FUZZ_TARGET");
  for (auto [name, target] : kTargets)
    if (wanted && name == wanted) return target;
  std::fputs("set LDPROOF_FUZZ_TARGET to one of the names in targets.cpp\n", stderr);
  std::exit(2);
}

}  // namespace
}  // namespace ldproof

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const ldproof::Target kTarget = ldproof::chosen_target();
  try {
    kTarget({reinterpret_cast<const char*>(data), size});
  } catch (const ldproof::InputError&) {
  }
  return 0;
}
