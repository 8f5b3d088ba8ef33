// rpmdb.sqlite, the format from rpm 4.16 on. The older Berkeley DB and SUSE's ndb are not read.
#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"
#include "base/path.h"
#include "packages/databases.h"
#include "packages/rpm_header.h"

namespace ldproof {
namespace {

class RpmDatabase : public Database {
 public:
  explicit RpmDatabase(const FileSystem& files) : Database("/"), files_(files) {
    for (const char* path : {"/usr/lib/sysimage/rpm/rpmdb.sqlite", "/var/lib/rpm/rpmdb.sqlite"}) {
      if (connection_ || !files.is_file(path)) continue;
      std::string uri = "file:";
      for (unsigned char byte : files.host_path(path))
        uri += byte == '/' ? "/" : fmt::format("%{:02x}", byte);
      // "immutable" keeps SQLite from writing its lock files, at the price of missing a running transaction.
      sqlite3_open_v2((uri + "?immutable=1").c_str(), &connection_, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI,
                      nullptr);
      // A database can define a view that never ends.
      sqlite3_db_config(connection_, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
      sqlite3_prepare_v2(connection_,
                         "SELECT hnum, idx, blob FROM Basenames JOIN Packages USING (hnum) WHERE key = ?", -1,
                         &query_, nullptr);
    }
  }
  RpmDatabase(const RpmDatabase&) = delete;
  RpmDatabase& operator=(const RpmDatabase&) = delete;
  ~RpmDatabase() override {
    sqlite3_finalize(query_);
    sqlite3_close(connection_);
  }

  std::vector<Claim> claims(const std::string& path) const override {
    constexpr uint32_t kSha256 = 8;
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
        Package package{.manager = "rpm",
                        .name = header.text(RpmHeader::kName),
                        .version = header.text(RpmHeader::kVersion) + "-" + header.text(RpmHeader::kRelease),
                        .database = this};
        std::string digest = header.number(RpmHeader::kDigestAlgorithm) == kSha256
                                 ? header.text(RpmHeader::kDigests, index)
                                 : "";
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

}  // namespace

std::unique_ptr<Database> read_rpm_database(const FileSystem& files) {
  return std::make_unique<RpmDatabase>(files);
}

}  // namespace ldproof
