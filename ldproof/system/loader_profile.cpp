#include "system/loader_profile.h"

#include "base/error.h"
#include "base/path.h"

namespace ldproof {
namespace {

struct KnownLoader {
  Architecture architecture;
  const char* glibc_path;
  const char* musl_name;
};

constexpr KnownLoader kKnownLoaders[] = {
    {{EM_X86_64}, "/lib64/ld-linux-x86-64.so.2", "x86_64"},
    {{EM_AARCH64}, "/lib/ld-linux-aarch64.so.1", "aarch64"},
    {{EM_386, false}, "/lib/ld-linux.so.2", "i386"},
    {{EM_ARM, false}, "/lib/ld-linux-armhf.so.3", "armhf"},
    {{EM_PPC64}, "/lib64/ld64.so.2", "powerpc64le"},
    {{EM_PPC64, true, true}, "/lib64/ld64.so.1", "powerpc64"},
    {{EM_S390, true, true}, "/lib/ld64.so.1", "s390x"},
    {{EM_RISCV}, "/lib/ld-linux-riscv64-lp64d.so.1", "riscv64"},
};

const KnownLoader* known_loader(const Architecture& architecture) {
  for (const auto& known : kKnownLoaders)
    if (known.architecture == architecture) return &known;
  return nullptr;
}

// The NUL-delimited string around the first occurrence of `part`.
std::string_view string_around(std::string_view content, std::string_view part) {
  size_t at = find_bytes(content, part, 0);
  if (at == content.npos) return {};
  size_t start = content.rfind('\0', at) + 1;
  return content.substr(start, content.find('\0', at) - start);
}

bool is_folder_text(std::string_view text) {
  return text.size() > 2 && text.starts_with('/') && text.ends_with('/') && contains(text, "lib") &&
         std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c < 0x7f && c != '%'; });
}

// The compiled-in folders are one run of strings that each start and end with a slash.
Strings find_default_folders(std::string_view content) {
  Strings best;
  for (size_t at = 0; (at = content.find(std::string_view("/\0", 2), at)) != content.npos; at += 2) {
    size_t start = at;
    while (start && content[start - 1] > ' ' && content[start - 1] < 0x7f) --start;
    Strings run;
    for (start = content.find('/', start); start < content.size();) {
      std::string_view text = content.substr(start, content.find('\0', start) - start);
      if (!is_folder_text(text)) break;
      run.emplace_back(text.substr(0, text.size() - 1));
      at = start + text.size() - 1;
      start += text.size() + 1;
    }
    if (run.size() > best.size()) best = run;
  }
  return best;
}

// $LIB is a tail of the first default folder. Debian keeps "lib/x86_64-linux-gnu" as a string of its own.
std::string find_lib_token(std::string_view content, const Strings& default_folders) {
  if (default_folders.empty()) return "lib";
  const std::string& folder = default_folders[0];
  size_t lib = folder.rfind("/lib");
  std::string tail = lib == folder.npos ? "" : folder.substr(lib + 1);
  return !tail.empty() && !string_around(content, tail + '\0').empty() ? tail : base_name(folder);
}

int minor_after(std::string_view text, std::string_view lead) {
  size_t at = text.find(lead);
  if (at == text.npos) return 0;
  text.remove_prefix(at + lead.size());
  return static_cast<int>(parse_number(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0) %
                          1000);
}

// Loaders before 2.33 carry no banner.
int find_glibc_minor(const FileSystem& files, std::string_view content, const std::string& realpath) {
  if (int minor = minor_after(string_around(content, "release version 2."), "release version 2."))
    return minor;
  if (int minor = minor_after(base_name(realpath), "ld-2.")) return minor;
  try {
    ElfFile libc(files.map(join_path(dir_name(realpath), "libc.so.6")));
    return minor_after(libc.symbols().newest_version("GLIBC_"), "2.");
  } catch (const InputError&) {
    return 0;
  }
}

void read_musl_profile(const FileSystem& files, LoaderProfile& profile) {
  const KnownLoader* known = known_loader(profile.architecture);
  std::string prefix = profile.path.starts_with('/') ? dir_name(dir_name(profile.path)) : "/";
  auto configured =
      known ? files.read(join_path(prefix, std::string("etc/ld-musl-") + known->musl_name + ".path"))
            : std::nullopt;
  std::string folders = configured.value_or("/lib:/usr/local/lib:/usr/lib");
  for (auto folder : words(folders, ":\n")) profile.default_folders.emplace_back(folder);
}

// Where the strings are. Skipping the code saves most of the scanning.
std::string_view loader_constants(const ElfFile& loader) {
  const Section* constants = loader.section(".rodata");
  return constants ? constants->content.view() : loader.bytes().view();
}

}  // namespace

LoaderProfile read_loader_profile(const FileSystem& files, const ElfFile& loader, const std::string& path) {
  LoaderProfile profile{.path = path, .architecture = loader.architecture()};
  std::string_view content = loader_constants(loader);
  auto says = [&](std::string_view text) { return !string_around(content, text).empty(); };
  profile.is_musl = says("musl libc");
  if (profile.is_musl) {
    read_musl_profile(files, profile);
    return profile;
  }
  auto configuration_file = [&](const std::string& name) {
    std::string_view found = string_around(content, "/etc/" + name + '\0');
    return found.starts_with('/') ? std::string(found) : "/etc/" + name;
  };
  profile.minor = find_glibc_minor(files, content, files.realpath(path));
  profile.default_folders = find_default_folders(content);
  profile.lib_token = find_lib_token(content, profile.default_folders);
  profile.cache_path = configuration_file("ld.so.cache");
  profile.preload_path = configuration_file("ld.so.preload");

  // Tunable names live in writable data.
  auto has_tunable = [&](std::string_view name) {
    return !string_around(loader.bytes().view(), name).empty();
  };
  profile.has_tls_tunable = profile.minor >= 32 || has_tunable("glibc.rtld.optional_static_tls");
  profile.sorts_depth_first = profile.minor >= 35;
  profile.has_hwcaps_folders = says("glibc-hwcaps");
  profile.has_legacy_folders = profile.minor < 37;
  profile.names_x86_platforms = profile.minor >= 26;
  profile.refuses_pie = says("cannot dynamically load position-independent executable");
  profile.checks_kernel_note = profile.minor < 36;
  profile.checks_machine_first = profile.minor >= 41 || contains(profile.lib_token, "/");
  profile.skips_file_as_folder = profile.minor >= 39;
  profile.refuses_executable_stack = profile.minor >= 41;
  profile.asserts_on_lost_versions = profile.minor > 17 && profile.minor < 41;
  profile.checks_relr_version = says("DT_RELR without GLIBC_ABI_DT_RELR");
  profile.stops_at_named_file = says(" with link time reference");
  profile.shares_protected_data = profile.minor >= 22 && profile.minor < 36;
  return profile;
}

std::string default_interpreter(const FileSystem& files, const ElfFile& library) {
  const KnownLoader* known = known_loader(library.architecture());
  if (!known) return "";
  Strings choices = {known->glibc_path, std::string("/lib/ld-musl-") + known->musl_name + ".so.1"};
  for (const Dependency& dependency : library.dynamic().dependencies)
    if (dependency.name == "libc.so" || dependency.name.starts_with("libc.musl-"))
      std::swap(choices[0], choices[1]);
  for (const std::string& choice : choices)
    if (files.is_file(choice)) return choice;
  return "";
}

}  // namespace ldproof
