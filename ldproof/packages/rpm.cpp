// rpmdb.sqlite, the format from rpm 4.16 on. The older Berkeley DB and SUSE's ndb are not read.
#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"
#include "base/path.h"
#include "packages/databases.h"
#include "packages/listed_database.h"
#include "packages/rpm_header.h"
#include "packages/rpm_stores.h"

namespace ldproof {
namespace {

Package package_in(const RpmHeader& header) {
  return {.manager = "rpm",
          .name = header.text(RpmHeader::kName),
          .version = header.text(RpmHeader::kVersion) + "-" + header.text(RpmHeader::kRelease)};
}

bool has_sha256_digests(const RpmHeader& header) {
  constexpr uint32_t kSha256 = 8;
  return header.number(RpmHeader::kDigestAlgorithm) == kSha256;
}

std::string unread_rpm_database(const std::string& path, const std::string& cause) {
  return fmt::format("the rpm database `{}` could not be read: {}", path, cause);
}

class RpmDatabase : public Database {
 public:
  RpmDatabase(const FileSystem& files, const std::string& path) : Database("/"), files_(files) {
    std::string uri = "file:";
    for (unsigned char byte : files.host_path(path)) uri += byte == '/' ? "/" : fmt::format("%{:02x}", byte);
    // "immutable" keeps SQLite from writing its lock files, at the price of missing a running transaction.
    sqlite3_open_v2((uri + "?immutable=1").c_str(), &connection_, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI,
                    nullptr);
    // A database can define a view that never ends.
    sqlite3_db_config(connection_, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    sqlite3_prepare_v2(connection_,
                       "SELECT hnum, idx, blob FROM Basenames JOIN Packages USING (hnum) WHERE key = ?", -1,
                       &query_, nullptr);
    if (!query_) problem = unread_rpm_database(path, sqlite3_errmsg(connection_));
  }
  RpmDatabase(const RpmDatabase&) = delete;
  RpmDatabase& operator=(const RpmDatabase&) = delete;
  ~RpmDatabase() override {
    sqlite3_finalize(query_);
    sqlite3_close(connection_);
  }

  std::vector<Claim> claims(const std::string& path) const override {
    std::vector<Claim> found;
    if (!query_) return found;
    std::lock_guard lock(mutex_);
    std::string name = base_name(path);
    sqlite3_reset(query_);
    sqlite3_bind_text(query_, 1, name.data(), static_cast<int>(name.size()), SQLITE_TRANSIENT);
    while (found.empty() && sqlite3_step(query_) == SQLITE_ROW) {
      try {
        const auto* blob = static_cast<const char*>(sqlite3_column_blob(query_, 2));
        RpmHeader header({blob, static_cast<size_t>(sqlite3_column_bytes(query_, 2))});
        uint32_t index = sqlite3_column_int(query_, 1);
        if (files_.real_entry(
                header.text(RpmHeader::kFolders, header.number(RpmHeader::kFolderIndexes, index)) + name) !=
            path)
          continue;
        Package package = package_in(header);
        package.database = this;
        std::string digest = has_sha256_digests(header) ? header.text(RpmHeader::kDigests, index) : "";
        found.push_back({&packages_.try_emplace(sqlite3_column_int64(query_, 0), package).first->second, path,
                         std::nullopt, digest});
      } catch (const Malformed&) {
        continue;
      }
    }
    return found;
  }

 private:
  const FileSystem& files_;
  sqlite3* connection_ = nullptr;
  sqlite3_stmt* query_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::map<int64_t, Package> packages_;
};

void add_rpm_header(ListedDatabase& database, const RpmHeader& header) {
  const Package& package = database.add_package(package_in(header));
  auto names = header.texts(RpmHeader::kFileNames), folders = header.texts(RpmHeader::kFolders);
  std::vector<std::string_view> digests;
  if (has_sha256_digests(header)) digests = header.texts(RpmHeader::kDigests);
  digests.resize(names.size());
  for (size_t i = 0; i < names.size(); ++i)
    if (uint32_t folder = header.number(RpmHeader::kFolderIndexes, i); folder < folders.size())
      database.add_file(package, join_path(folders[folder], names[i]), std::string(digests[i]));
}

std::unique_ptr<Database> read_rpm_store(const FileSystem& files, const std::string& path,
                                         decltype(read_ndb_store) read_store) {
  auto database = std::make_unique<ListedDatabase>(files);
  try {
    read_store(files.map(path)->content(), path,
               [&](std::string_view header) { add_rpm_header(*database, RpmHeader(header)); });
  } catch (const FileError& error) {
    database->problem = unread_rpm_database(path, error.cause());
  }
  return database;
}

}  // namespace

std::unique_ptr<Database> read_rpm_database(const FileSystem& files) {
  for (std::string folder : {"/usr/lib/sysimage/rpm/", "/var/lib/rpm/"}) {
    if (files.is_file(folder + "rpmdb.sqlite"))
      return std::make_unique<RpmDatabase>(files, folder + "rpmdb.sqlite");
    if (files.is_file(folder + "Packages.db"))
      return read_rpm_store(files, folder + "Packages.db", read_ndb_store);
    if (files.is_file(folder + "Packages"))
      return read_rpm_store(files, folder + "Packages", read_berkeley_store);
  }
  return std::make_unique<ListedDatabase>(files);
}

}  // namespace ldproof
