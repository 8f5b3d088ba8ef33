// Installed wheels: NAME-VERSION.dist-info/{METADATA,RECORD,INSTALLER}.
#include <deque>

#include "base/error.h"
#include "base/path.h"
#include "imports/python_layout.h"
#include "packages/databases.h"
#include "packages/marker.h"

namespace ldproof {
namespace {

// RECORD spells a digest in URL-safe base64 without padding.
std::string record_digest(std::string_view field) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  if (!field.starts_with("sha256=")) return "";
  field.remove_prefix(7);
  if (field.size() == 64) return lower_case(field);  // some build tools write hexadecimal
  std::string bytes;
  unsigned bits = 0, count = 0;
  for (char c : field.substr(0, field.find('='))) {
    size_t value = kAlphabet.find(c == '+' ? '-' : c == '/' ? '_' : c);
    if (value == kAlphabet.npos) return "";
    bits = bits << 6 | value;
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes.size() == 32 ? hex(bytes) : "";
}

std::string unquote_csv(std::string_view field) {
  if (field.size() < 2 || !field.starts_with('"')) return std::string(field);
  std::string text;
  for (size_t at = 1; at + 1 < field.size(); at += field[at] == '"' ? 2 : 1) text += field[at];
  return text;
}

// A byte order mark or UTF-16 shows in the first character.
bool is_plain_utf8(std::string_view text) { return decode_text(text.substr(0, 4)) == text.substr(0, 4); }

class PipDatabase : public Database {
 public:
  PipDatabase(const FileSystem& files, const std::string& site) : Database(site), files_(files) {
    // These stores strip the files after the records are written.
    if (any_glob_matches("/nix/store/* /gnu/store/*", site)) return;
    for (const FolderEntry& entry : files.list(site)) {
      std::string folder = join_path(site, entry.name);
      if (entry.name.ends_with(".dist-info")) add_package(folder);
      if (entry.name.ends_with(".egg-info")) add_egg(folder);
      if (entry.name.ends_with(".egg")) add_egg(folder + "/EGG-INFO");
    }
  }

  std::vector<Claim> claims(const std::string& path) const override {
    std::vector<Claim> found;
    for (auto [entry, end] = index(LibraryName(path).is_library).equal_range(path); entry != end; ++entry)
      found.push_back(entry->second);
    if (found.empty() && !egg_tops_.empty() && is_under(path, location())) {
      std::string top(split(relative_path(path, location()), "/")[0]);
      if (!top.ends_with(".egg")) top = split(top, ".")[0];
      if (auto egg = egg_tops_.find(top); egg != egg_tops_.end() && files_.is_file(path))
        found.push_back({egg->second, path});
    }
    return found;
  }

  std::vector<const Package*> packages() const override {
    std::vector<const Package*> all;
    for (const Package& package : packages_) all.push_back(&package);
    return all;
  }

  std::vector<Requirement> requirements(const Package& package) const override {
    std::vector<Requirement> all;
    if (package.is_egg()) {
      // Each section after the first is for an extra or a marker.
      std::string text = decode_text(files_.read(package.record + "/requires.txt").value_or(""));
      for (std::string_view line : words(text, "\r\n")) {
        if (line.starts_with('[')) break;
        all.push_back(parse_pip_requirement(line));
      }
      return all;
    }
    // PREFIX/lib/python3.11/site-packages.
    std::string folder = base_name(dir_name(location())),
                python = folder.starts_with("python3.") ? version_prefix(folder.substr(6), 2) : "";
    for (const std::string& line :
         header_values(decode_text(files_.read(package.record + "/METADATA").value_or("")), "Requires-Dist"))
      if (size_t marker = line.find(';');
          marker == line.npos || marker_may_hold(line.substr(marker + 1), python))
        all.push_back(parse_pip_requirement(line));
    return all;
  }

  std::vector<Claim> list_libraries() const override {
    std::vector<Claim> all;
    for (const auto& [path, claim] : index(true)) all.push_back(claim);
    return all;
  }

 private:
  void add_package(const std::string& folder) {
    // Other managers ship the wheel's records too, but strip or relocate the files after those were written.
    std::string installer = lower_case(trim(files_.head(folder + "/INSTALLER", 64)));
    // Debian leaves INSTALLER out, and /usr/lib is the distribution's.
    if (installer.empty() ? glob_matches("/usr/lib*", folder)
                          : any_glob_matches("conda dpkg debian rpm apt dnf spack nix*", installer))
      return;
    if (!files_.is_file(folder + "/METADATA") && !files_.is_file(folder + "/RECORD")) return;
    std::string metadata = decode_text(files_.head(folder + "/METADATA", 4096)), stem = base_name(folder);
    stem.resize(stem.rfind('.'));
    Strings name = header_values(metadata, "Name"), version = header_values(metadata, "Version");
    packages_.push_back(Package{.manager = "pip",
                                .name = name.empty() ? stem.substr(0, stem.find('-')) : name[0],
                                .version = version.empty() ? stem.substr(stem.find('-') + 1) : version[0],
                                .record = folder,
                                .installer = installer,
                                .database = this});
  }

  // What `setup.py install` leaves. It has no sizes or hashes, and often only the top-level names.
  void add_egg(const std::string& folder) {
    std::string metadata = decode_text(files_.head(folder + "/PKG-INFO", 4096));
    Strings name = header_values(metadata, "Name"), version = header_values(metadata, "Version");
    if (name.empty() || version.empty() || glob_matches("/usr/lib*", folder)) return;
    bool is_whole_folder = folder.ends_with("/EGG-INFO"),
         has_list = files_.is_file(folder + "/installed-files.txt");
    // conda's own packages carry such records.
    if (!is_whole_folder && !has_list &&
        files_.is_folder(environment_prefix_of(files_, folder) + "/conda-meta"))
      return;
    const Package& package = packages_.emplace_back(Package{
        .manager = "pip", .name = name[0], .version = version[0], .record = folder, .database = this});
    if (is_whole_folder) {
      egg_tops_[base_name(dir_name(folder))] = &package;
    } else if (!has_list) {
      std::string tops = decode_text(files_.read(folder + "/top_level.txt").value_or(""));
      for (std::string_view top : words(tops)) egg_tops_.emplace(top, &package);
    }
  }

  using Index = std::multimap<std::string, Claim>;

  void add_egg_files(const Package& package, bool of_libraries, Index& index) const {
    std::string list = decode_text(files_.read(package.record + "/installed-files.txt").value_or(""));
    for (std::string_view line : words(list, "\r\n")) {
      if (!may_be_native(line) || LibraryName(line).is_library != of_libraries) continue;
      std::string path = files_.real_entry(join_path(package.record, line));
      index.emplace(path, Claim{&package, path});
    }
  }

  // Libraries have an index of their own: most questions are about them, and they are one row in a hundred.
  const Index& index(bool of_libraries) const {
    return indexes_[of_libraries].get([&] {
      Index all;
      for (const Package& package : packages_) {
        if (package.is_egg()) {
          add_egg_files(package, of_libraries, all);
          continue;
        }
        try {
          auto file = files_.map(package.record + "/RECORD");
          std::string_view text = file->content();
          is_plain_utf8(text) ? add_rows(package, text, of_libraries, all)
                              : add_rows(package, decode_text(text), of_libraries, all);
        } catch (const InputError&) {
          continue;
        }
      }
      return all;
    });
  }

  void add_rows(const Package& package, std::string_view text, bool of_libraries, Index& index) const {
    for (size_t at = 0; at < text.size(); ++at) {
      if (of_libraries && (at = find_bytes(text, ".so", at)) == text.npos) break;
      size_t start = of_libraries ? text.rfind('\n', at) + 1 : at;
      at = std::min(text.find('\n', at), text.size());
      if (auto claim = read_row(package, trim(text.substr(start, at - start)));
          claim && LibraryName(claim->path).is_library == of_libraries)
        index.emplace(claim->path, *claim);
    }
  }

  std::optional<Claim> read_row(const Package& package, std::string_view row) const {
    size_t size_at = row.rfind(','),
           digest_at = size_at && size_at != row.npos ? row.rfind(',', size_at - 1) : row.npos;
    if (digest_at == row.npos || !may_be_native(row.substr(0, digest_at))) return std::nullopt;
    std::string path = join_path(location(), unquote_csv(row.substr(0, digest_at)));
    if (LibraryName(path).is_library || contains(path, "..")) path = files_.real_entry(path);
    return Claim{&package, path, parse_number(row.substr(size_at + 1)),
                 record_digest(row.substr(digest_at + 1, size_at - digest_at - 1))};
  }

  const FileSystem& files_;
  std::deque<Package> packages_;
  std::map<std::string, const Package*> egg_tops_;
  Lazy<Index> indexes_[2];
};

}  // namespace

std::unique_ptr<Database> read_pip_database(const FileSystem& files, const std::string& site) {
  return std::make_unique<PipDatabase>(files, site);
}

}  // namespace ldproof
