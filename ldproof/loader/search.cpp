#include "loader/search.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"

namespace ldproof {
namespace {

// The length of `$NAME` or `${NAME}` at the start of the text, or 0. "$ORIGINx" is no token.
size_t token_length(std::string_view text, std::string_view name) {
  if (text.starts_with("${") && text.substr(2).starts_with(name) &&
      text.substr(2 + name.size()).starts_with('}'))
    return name.size() + 3;
  if (!text.starts_with('$') || !text.substr(1).starts_with(name)) return 0;
  std::string_view rest = text.substr(1 + name.size());
  return !rest.empty() && (std::isalnum(static_cast<unsigned char>(rest[0])) || rest[0] == '_')
             ? 0
             : name.size() + 1;
}

// The ABI tag of a cache entry: sysdeps/generic/ldconfig.h.
bool cache_flags_fit(uint32_t flags, const Architecture& architecture) {
  switch (architecture.machine) {
    case EM_X86_64: return flags == (architecture.is64 ? 0x303 : 0x803);
    case EM_AARCH64: return flags == 0xa03;
    case EM_PPC64: return flags == 0x503;
    case EM_S390: return flags == 0x403;
    case EM_RISCV: return flags == 0x1003;
    case EM_ARM: return flags == 0x903 || flags == 3;
    default: return flags == 3 || flags == 1;
  }
}

}  // namespace

std::string_view rule_name(Rule rule) {
  constexpr std::string_view kNames[] = {"program",         "interpreter", "path",  "preload", "RPATH",
                                         "LD_LIBRARY_PATH", "RUNPATH",     "cache", "default"};
  return kNames[static_cast<int>(rule)];
}

Searcher::Searcher(const System& system, const LoaderProfile& profile, const Environment& environment,
                   bool secure)
    : system_(system),
      profile_(profile),
      secure_(secure),
      cpu_(describe_cpu(profile.architecture,
                        secure ? "" : tunable(environment, "glibc.cpu.hwcaps").value_or(""))) {
  if (profile.architecture.machine == EM_X86_64) {
    if (system.cpu_level) cpu_ = {system.cpu_level, "x86_64"};
    if (!profile.names_x86_platforms) cpu_ = {cpu_.level, "x86_64"};
  }
  for (const std::string& folder : profile.default_folders) defaults_.folders.push_back({folder, folder});
  list_subfolders();
}

// glibc: elf/dl-hwcaps.c, _dl_important_hwcaps.
void Searcher::list_subfolders() {
  bool is_x86 = profile_.architecture.machine == EM_X86_64;
  for (int level = cpu_.level; profile_.has_hwcaps_folders && is_x86 && level >= 2; --level) {
    hwcaps_.push_back(fmt::format("x86-64-v{}", level));
    subfolders_.push_back("glibc-hwcaps/" + hwcaps_.back());
  }
  if (!profile_.has_legacy_folders) return;
  Strings parts = {"tls"};
  if (!cpu_.platform.empty()) parts.push_back(cpu_.platform);
  if (cpu_.avx512_1) parts.emplace_back("avx512_1");
  if (is_x86 && profile_.names_x86_platforms) parts.emplace_back("x86_64");
  if (cpu_.atomics && profile_.minor >= 28) parts.emplace_back("atomics");
  // Every subset, counting down with the first part as the highest bit.
  for (unsigned subset = (1U << parts.size()) - 1; subset; --subset) {
    std::string folder;
    for (size_t i = 0; i < parts.size(); ++i)
      if (subset >> (parts.size() - 1 - i) & 1) folder = join_path(folder, parts[i]);
    add_unique(subfolders_, folder);
  }
}

const Strings& Searcher::existing_subfolders(const std::string& folder) const {
  return existing_subfolders_.get(folder, [&] {
    Strings found;
    for (const std::string& subfolder : subfolders_)
      if (system_.files.is_folder(join_path(folder, subfolder))) found.push_back(subfolder);
    return found;
  });
}

bool Searcher::is_in_default_folder(std::string_view path) const {
  return std::any_of(profile_.default_folders.begin(), profile_.default_folders.end(),
                     [&](const std::string& folder) { return is_under(path, folder); });
}

// glibc: elf/dl-load.c, _dl_dst_substitute. musl: ldso/dynlink.c, fixup_rpath.
std::optional<std::string> Searcher::expand(std::string_view text, std::string_view origin,
                                            bool of_program) const {
  std::string out;
  bool used_origin = false;
  for (size_t at = 0; at < text.size();) {
    std::string_view rest = text.substr(at), value = rest.substr(0, 1);
    size_t length = 1;
    if (rest[0] != '$') {
      value = rest.substr(0, length = std::min(rest.find('$'), rest.size()));
    } else if (size_t n =
                   profile_.is_musl && rest.starts_with("$ORIGIN") ? 7 : token_length(rest, "ORIGIN")) {
      bool stands_first = at == 0 && (n == rest.size() || rest[n] == '/');
      if (origin.empty() || (secure_ && !profile_.is_musl && !stands_first)) return std::nullopt;
      value = origin, length = n, used_origin = true;
    } else if (profile_.is_musl) {
      return std::nullopt;
    } else if (size_t platform = token_length(rest, "PLATFORM")) {
      value = cpu_.platform, length = platform;
    } else if (size_t lib = token_length(rest, "LIB")) {
      value = profile_.lib_token, length = lib;
    }
    if (value.empty()) return std::nullopt;
    out += value;
    at += length;
  }
  if (secure_ && used_origin && of_program) {
    // The loader folds ".." as text for this one test.
    std::string folded = "/";
    for (auto part : words(out, "/"))
      folded = part == ".." ? dir_name(folded) : part == "." ? folded : join_path(folded, part);
    if (profile_.is_musl || !is_in_default_folder(folded + "/.")) return std::nullopt;
  }
  return out;
}

SearchList Searcher::parse_list(Rule rule, ObjectId owner, std::string_view text,
                                std::string_view origin) const {
  SearchList list{rule, owner};
  bool from_environment = rule == Rule::kLibraryPath;
  if (text.empty()) return list;
  for (std::string_view entry :
       profile_.is_musl ? words(text, ":\n") : split(text, from_environment ? ":;" : ":")) {
    auto folder =
        profile_.is_musl && from_environment ? std::string(entry) : expand(entry, origin, owner <= 0);
    if (!folder && profile_.is_musl) return {rule, owner};  // one unknown token voids the whole list
    if (!folder) continue;
    while (!profile_.is_musl && folder->size() > 1 && folder->ends_with('/')) folder->pop_back();
    list.folders.push_back({std::move(*folder), std::string(entry)});
  }
  return list;
}

// glibc: elf/dl-load.c, open_path.
bool Searcher::try_list(const SearchList& list, const Query& query, Trail& trail) const {
  static const Strings kNone;
  for (const SearchFolder& folder : list.folders) {
    std::string absolute = join_path(query.cwd, folder.path);
    bool exists = system_.files.is_folder(absolute), relative = !folder.path.starts_with('/');
    const Strings& subfolders = exists ? existing_subfolders(absolute) : kNone;
    for (size_t i = 0; i <= subfolders.size(); ++i) {
      bool last = i == subfolders.size();
      std::string place = last ? folder.path : join_path(folder.path, subfolders[i]);
      Candidate& tried = trail.emplace_back(
          examine(profile_.is_musl ? place + "/" + std::string(query.name) : join_path(place, query.name),
                  query.cwd));
      tried.rule = list.rule, tried.owner = list.owner, tried.entry = folder.entry;
      if (query.setuid_only && tried.verdict == Verdict::kChosen &&
          !(system_.files.status(join_path(query.cwd, tried.path)).mode & S_ISUID))
        tried.verdict = Verdict::kUnreadable, tried.reason = "a preload for a setuid program must be setuid";
      if (tried.ends_search() && !query.exhaustive) return true;
      if (tried.verdict != Verdict::kEndsList) continue;
      // Only the folder's last error is looked at, and a relative folder always counts as existing.
      bool is_plain_file = system_.files.status(absolute + "/").error == ENOTDIR;
      bool gives_up =
          profile_.is_musl
              ? !is_plain_file
              : last && (exists || (relative && !(is_plain_file && profile_.skips_file_as_folder)));
      if (gives_up) return profile_.is_musl && !query.exhaustive;
      tried.verdict = Verdict::kAbsent;
    }
  }
  return false;
}

bool Searcher::accepts_legacy_entry(uint64_t hwcap) const {
  if (!hwcap || !profile_.has_legacy_folders) return !hwcap;
  constexpr uint64_t kTls = uint64_t{1} << 63, kHaswell = uint64_t{1} << 50, kX86_64 = 2, kAvx512 = 4,
                     kAtomics = 256;
  uint64_t usable = kTls | (cpu_.platform == "haswell" ? kHaswell : 0) | (cpu_.avx512_1 ? kAvx512 : 0) |
                    (cpu_.atomics ? kAtomics : 0) |
                    (profile_.architecture.machine == EM_X86_64 ? kX86_64 : 0);
  return !(hwcap & ~usable);
}

// The cache yields one path. If that file is gone, no other entry is tried.
std::string_view Searcher::cached_path(std::string_view name) const {
  std::string_view best;
  size_t best_rank = hwcaps_.size();
  for (const LdCache::Entry& entry : system_.cache(profile_.cache_path).named(name)) {
    if (!cache_flags_fit(entry.flags, profile_.architecture)) continue;
    if (!entry.hwcaps_folder.empty()) {
      size_t rank = std::find(hwcaps_.begin(), hwcaps_.end(), entry.hwcaps_folder) - hwcaps_.begin();
      if (rank < best_rank) best = entry.path, best_rank = rank;
    } else if (!best.empty()) {
      break;
    } else if (accepts_legacy_entry(entry.legacy_hwcap)) {
      return entry.path;
    }
  }
  return best;
}

bool Searcher::try_cache(const Query& query, Trail& trail) const {
  std::string_view path;
  try {
    if (!profile_.is_musl && !query.setuid_only) path = cached_path(query.name);
  } catch (const Malformed&) {
    // The loader also takes a damaged entry as no entry.
  }
  if (path.empty() || (query.no_default_folders && is_in_default_folder(path))) return false;
  Candidate& tried = trail.emplace_back(examine(std::string(path), query.cwd));
  tried.rule = Rule::kCache;
  tried.entry = profile_.cache_path;
  return tried.ends_search() && !query.exhaustive;
}

bool Searcher::try_defaults(const Query& query, Trail& trail) const {
  return !query.no_default_folders && try_list(defaults_, query, trail);
}

}  // namespace ldproof
