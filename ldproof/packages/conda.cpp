// PREFIX/conda-meta/NAME-VERSION-BUILD.json. The records run to megabytes, nearly all of it about headers and
// sources, so they are searched as text and only the small objects that are wanted get parsed.
#include <cstring>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/path.h"
#include "packages/databases.h"

namespace ldproof {
namespace {

size_t find_bytes(std::string_view text, std::string_view part, size_t from) {
  const void* hit =
      from < text.size() ? memmem(text.data() + from, text.size() - from, part.data(), part.size()) : nullptr;
  return hit ? static_cast<const char*>(hit) - text.data() : text.npos;
}

// The position after the JSON string that opens at `at`.
size_t end_of_json_string(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\';
  return std::min(at + 1, text.size());
}

// Parses the flat array or object that opens at `at`; discarded if it is damaged.
nlohmann::json parse_flat_json(std::string_view text, size_t at) {
  if (at >= text.size()) return nlohmann::json::value_t::discarded;
  char closing = text[at] == '[' ? ']' : '}';
  size_t end = at + 1;
  while (end < text.size() && text[end] != closing)
    end = text[end] == '"' ? end_of_json_string(text, end) : end + 1;
  return nlohmann::json::parse(text.substr(at, end + 1 - at), nullptr, false);
}

std::string json_text(const nlohmann::json& object, const char* key) {
  auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

class CondaDatabase : public Database {
 public:
  CondaDatabase(const FileSystem& files, const std::string& prefix) : Database(prefix), files_(files) {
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
    parallel_for(records_.size(), [&](size_t i) { index(records_[i]); });
    for (const Record& record : records_)
      for (const auto& [path, at] : record.files) by_path_.emplace(path, Listing{&record, at});
  }

  std::vector<Claim> claims(const std::string& path) const override {
    std::vector<Claim> found;
    if (!is_under(path, location())) return found;
    for (auto [entry, end] = by_path_.equal_range(relative_path(path, location())); entry != end; ++entry)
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
      for (const auto& entry : parse_flat_json(text, text.find('[', find_bytes(text, "\"depends\"", 0))))
        if (entry.is_string()) all.push_back(parse_conda_requirement(entry.get<std::string>()));
    }
    return all;
  }

  std::vector<Claim> libraries() const override {
    std::vector<Claim> all;
    for (const auto& [path, listing] : by_path_)
      if (LibraryName(path).is_library) all.push_back(read_claim(path, listing));
    return all;
  }

 private:
  struct Record {
    Package package;
    std::shared_ptr<const MappedFile> file;
    std::vector<std::pair<std::string, size_t>> files;  // with the position of each one's "_path" key
  };
  struct Listing {
    const Record* record;
    size_t at;
  };

  void index(Record& record) const {
    try {
      record.file = files_.map(record.package.record);
    } catch (const InputError&) {
      return;
    }
    std::string_view text = record.file->content();
    auto add = [&](size_t open, size_t key) {
      size_t end = end_of_json_string(text, open);
      std::string_view path = text.substr(open + 1, end - open - 2);
      if (!may_be_native(path)) return end;
      auto unescaped = contains(path, "\\")
                           ? nlohmann::json::parse(text.substr(open, end - open), nullptr, false)
                           : nlohmann::json();
      record.files.emplace_back(unescaped.is_string() ? unescaped.get<std::string>() : std::string(path),
                                key);
      return end;
    };
    constexpr std::string_view kKey = "\"_path\"";
    size_t key = find_bytes(text, kKey, 0);
    if (key == text.npos) {  // older records have only the plain list
      size_t at = text.find('[', find_bytes(text, "\"files\"", 0));
      while ((at = text.find_first_of("\"]", at)) != text.npos && text[at] == '"') at = add(at, text.npos);
    }
    for (size_t open; key != text.npos && (open = text.find('"', key + kKey.size())) != text.npos;)
      key = find_bytes(text, kKey, add(open, key));
  }

  Claim read_claim(std::string_view path, const Listing& listing) const {
    Claim claim{&listing.record->package, join_path(location(), path)};
    std::string_view text = listing.record->file->content();
    if (listing.at == text.npos) return claim;
    nlohmann::json entry = parse_flat_json(text, text.rfind('{', listing.at));
    if (!entry.is_object() || json_text(entry, "path_type") == "softlink") return claim;
    // Installing rewrites the prefix inside some files: binary ones keep their size, text ones do not.
    claim.sha256 = json_text(entry, "sha256_in_prefix");
    bool is_rewritten = !claim.sha256.empty() && claim.sha256 != json_text(entry, "sha256");
    if (claim.sha256.empty() && !entry.contains("prefix_placeholder"))
      claim.sha256 = json_text(entry, "sha256");
    bool may_be_text =
        json_text(entry, "file_mode") == "text" || (is_rewritten && !LibraryName(path).is_library);
    if (auto size = entry.find("size_in_bytes");
        size != entry.end() && size->is_number_unsigned() && !may_be_text)
      claim.size = size->get<uint64_t>();
    return claim;
  }

  const FileSystem& files_;
  std::deque<Record> records_;
  std::multimap<std::string_view, Listing> by_path_;
};

}  // namespace

std::unique_ptr<Database> read_conda_database(const FileSystem& files, const std::string& prefix) {
  return std::make_unique<CondaDatabase>(files, prefix);
}

}  // namespace ldproof
