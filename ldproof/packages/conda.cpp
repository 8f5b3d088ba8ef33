// PREFIX/conda-meta/NAME-VERSION-BUILD.json. The records run to megabytes, nearly all of it about headers and
// sources, so they are searched as text and only the small objects that are wanted get parsed.
#include <deque>

#include "base/error.h"
#include "base/json_cursor.h"
#include "base/path.h"
#include "imports/python_layout.h"
#include "packages/databases.h"

namespace ldproof {
namespace {

// The position after the JSON string that opens at `at`.
size_t end_of_json_string(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\';
  return std::min(at + 1, text.size());
}

// Reads the string, or the flat array or object, that opens at `at`. Damage ends the reading.
void read_flat_json(std::string_view text, size_t at, const std::function<void(JsonCursor&)>& read) {
  if (at >= text.size()) return;
  size_t end = end_of_json_string(text, at) - 1;
  if (text[at] != '"') {
    char closing = text[at] == '[' ? ']' : '}';
    for (end = at + 1; end < text.size() && text[end] != closing;)
      end = text[end] == '"' ? end_of_json_string(text, end) : end + 1;
  }
  std::string piece(text.substr(at, end + 1 - at)), name;
  JsonCursor cursor(piece, name);
  try {
    read(cursor);
  } catch (const Malformed&) {
    // What came before the damage still holds.
  }
}

// An object's strings and numbers, as text.
std::map<std::string, std::string> read_flat_object(std::string_view text, size_t at) {
  std::map<std::string, std::string> values;
  read_flat_json(text, at, [&](JsonCursor& cursor) {
    cursor.members([&](std::string_view key) {
      std::string& value = values[std::string(key)];
      if (cursor.peek() == '"') {
        value = cursor.string();
      } else if (is_digit(cursor.peek())) {
        value = cursor.number();
      } else {
        cursor.skip();
      }
    });
  });
  return values;
}

class CondaDatabase : public Database {
 public:
  CondaDatabase(const FileSystem& files, const std::string& prefix) : Database(prefix) {
    if (Strings sites = site_folders(files, prefix); !sites.empty()) site_ = relative_path(sites[0], prefix);
    for (const FolderEntry& entry : files.list(prefix + "/conda-meta")) {
      size_t build = entry.name.rfind('-'),
             version = build && build != entry.name.npos ? entry.name.rfind('-', build - 1) : entry.name.npos;
      if (!entry.name.ends_with(".json") || version == entry.name.npos) continue;
      records_.emplace_back().package = {.manager = "conda",
                                         .name = entry.name.substr(0, version),
                                         .version = entry.name.substr(version + 1, build - version - 1),
                                         .build = entry.name.substr(build + 1, entry.name.size() - build - 6),
                                         .record = prefix + "/conda-meta/" + entry.name,
                                         .database = this};
    }
    for (Record& record : records_) {
      try {
        record.file = files.map(record.package.record);
      } catch (const InputError&) {
        continue;
      }
    }
  }

  std::vector<Claim> claims(const std::string& path) const override {
    std::vector<Claim> found;
    if (!is_under(path, location())) return found;
    std::string relative = relative_path(path, location());
    for (auto [entry, end] = index(kind_of(relative)).equal_range(relative); entry != end; ++entry)
      found.push_back(read_claim(entry->first, entry->second));
    return found;
  }

  std::vector<const Package*> packages() const override {
    std::vector<const Package*> all;
    for (const Record& record : records_) all.push_back(&record.package);
    return all;
  }

  std::vector<Requirement> requirements(const Package& package) const override {
    std::vector<Requirement> all;
    for (const Record& record : records_) {
      if (&record.package != &package || !record.file) continue;
      std::string_view text = record.file->content();
      read_flat_json(text, text.find('[', find_bytes(text, "\"depends\"", 0)), [&](JsonCursor& cursor) {
        cursor.items([&] { all.push_back(parse_conda_requirement(cursor.string())); });
      });
    }
    return all;
  }

  std::vector<Claim> list_libraries() const override {
    std::vector<Claim> all;
    for (const auto& [path, listing] : index(kLibrary)) all.push_back(read_claim(path, listing));
    return all;
  }

 private:
  static constexpr std::string_view kSite = "site-packages/", kScripts = "python-scripts/";

  struct Record {
    Package package;
    std::shared_ptr<const MappedFile> file;
  };
  struct Listing {
    const Record* record;
    size_t at;
  };

  using Index = std::multimap<std::string, Listing>;

  // Each kind has an index of its own, because most questions are about the first two, which are quick to
  // find.
  enum Kind : uint8_t { kLibrary, kProgram, kOther };

  static Kind kind_of(std::string_view path) {
    if (LibraryName(path).is_library) return kLibrary;
    if (path.starts_with("bin/") || path.starts_with(kScripts)) return kProgram;
    return kOther;
  }

  const Index& index(Kind kind) const {
    return indexes_[kind].get([&] {
      std::vector<Index> parts(records_.size());
      parallel_for(records_.size(), [&](size_t i) {
        if (records_[i].file) parts[i] = list_files(records_[i], kind);
      });
      Index all;
      for (Index& part : parts) all.merge(part);
      return all;
    });
  }

  // A package that serves every Python, noarch or abi3, lists its files apart from any one's layout.
  std::string as_installed(const std::string& path) const {
    if (path.starts_with(kSite) && !site_.empty()) return join_path(site_, path.substr(kSite.size()));
    if (path.starts_with(kScripts)) return "bin/" + path.substr(kScripts.size());
    return path;
  }

  Index list_files(const Record& record, Kind kind) const {
    constexpr std::string_view kKey = "_path\"";
    std::string_view text = record.file->content();
    Index found;
    auto add = [&](size_t open, size_t key) {
      size_t end = end_of_json_string(text, open);
      std::string_view path = text.substr(open + 1, end - open - 2);
      if (kind_of(path) != kind || !may_be_native(path)) return end;
      std::string unescaped(path);
      if (contains(path, "\\"))
        read_flat_json(text, open, [&](JsonCursor& cursor) { unescaped = cursor.string(); });
      found.emplace(as_installed(unescaped), Listing{&record, key});
      return end;
    };
    auto add_each = [&](std::string_view sought) {
      bool is_in_path = sought != kKey;
      for (size_t at = 0; (at = find_bytes(text, sought, at)) != text.npos;) {
        size_t open = is_in_path ? text.rfind('"', at) : text.find('"', at + kKey.size());
        size_t key_end = open && open != text.npos ? text.find_last_not_of(": \t\r\n", open - 1) : text.npos;
        bool is_path = key_end != text.npos && text.substr(0, key_end + 1).ends_with("\"_path\"");
        at = std::max(is_path ? add(open, key_end) : 0, at + 1);
        if (!is_path && is_in_path) at = std::min(text.find('"', at), text.size());
      }
    };
    if (kind == kLibrary) add_each(".so");
    if (kind == kOther) add_each(kKey);
    if (kind == kProgram) {
      add_each("\"bin/");
      add_each("\"python-scripts/");
    }
    // Older records have only the plain list.
    if (found.empty() && find_bytes(text, kKey, 0) == text.npos) {
      size_t at = text.find('[', find_bytes(text, "\"files\"", 0));
      while ((at = text.find_first_of("\"]", at)) != text.npos && text[at] == '"') at = add(at, text.npos);
    }
    return found;
  }

  Claim read_claim(std::string_view path, const Listing& listing) const {
    Claim claim{&listing.record->package, join_path(location(), path)};
    std::string_view text = listing.record->file->content();
    if (listing.at == text.npos) return claim;
    auto entry = read_flat_object(text, text.rfind('{', listing.at));
    claim.is_link = entry["path_type"] == "softlink";
    if (claim.is_link) {
      claim.target_sha256 = entry["sha256"];
      return claim;
    }
    // Installing rewrites the prefix inside some files: binary ones keep their size, text ones do not.
    claim.sha256 = entry["sha256_in_prefix"];
    bool is_rewritten = !claim.sha256.empty() && claim.sha256 != entry["sha256"];
    if (claim.sha256.empty() && !entry.contains("prefix_placeholder")) claim.sha256 = entry["sha256"];
    bool may_be_text = entry["file_mode"] == "text" || (is_rewritten && !LibraryName(path).is_library);
    if (!may_be_text) claim.size = parse_number(entry["size_in_bytes"]);
    return claim;
  }

  std::string site_;  // relative to the prefix
  std::deque<Record> records_;
  Lazy<Index> indexes_[3];
};

}  // namespace

std::unique_ptr<Database> read_conda_database(const FileSystem& files, const std::string& prefix) {
  return std::make_unique<CondaDatabase>(files, prefix);
}

}  // namespace ldproof
