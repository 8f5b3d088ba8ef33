// One reader for each package manager. A damaged record is skipped; its files then have no known owner.
#pragma once

#include <memory>

#include "packages/package.h"
#include "system/file_system.h"

namespace ldproof {

std::unique_ptr<Database> read_pip_database(const FileSystem& files, const std::string& site);
std::unique_ptr<Database> read_conda_database(const FileSystem& files, const std::string& prefix);
std::unique_ptr<Database> read_dpkg_database(const FileSystem& files);
std::unique_ptr<Database> read_distroless_database(const FileSystem& files);
std::unique_ptr<Database> read_rpm_database(const FileSystem& files);
std::unique_ptr<Database> read_apk_database(const FileSystem& files);

// The value of each line of a METADATA, WHEEL or dpkg record that has this field name.
Strings header_values(std::string_view text, std::string_view field);

}  // namespace ldproof
