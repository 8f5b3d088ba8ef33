// The files in which rpm keeps its headers where it does not use SQLite. Both throw Malformed.
#pragma once

#include <functional>
#include <string_view>

namespace ldproof {

using RpmHeaderVisitor = std::function<void(std::string_view header)>;

// A Berkeley DB hash table: RHEL 8 and its kin, manylinux, Amazon Linux 2.
void read_berkeley_store(std::string_view content, std::string_view file, const RpmHeaderVisitor& visit);
// rpm's own format: SUSE.
void read_ndb_store(std::string_view content, std::string_view file, const RpmHeaderVisitor& visit);

}  // namespace ldproof
