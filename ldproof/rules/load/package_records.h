#pragma once

#include "rules/context.h"

namespace ldproof {

// A file against the claims of pip and conda. It need not exist, nor be part of any process.
std::optional<Diagnosis> check_package_records(const Machine& machine, const std::string& path,
                                               bool compare_hash);
// The same for a place where the loader found nothing.
std::optional<Diagnosis> check_absent_file(const Machine& machine, std::string path);

}  // namespace ldproof
