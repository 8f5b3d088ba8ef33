// The finding codes and their manual. Each page is a "## code" section of the .md file beside its rule.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/report.h"

namespace ldproof {

// Where several codes fit one cause, the earlier one wins.
std::span<const std::string_view> finding_codes();
size_t code_rank(std::string_view code);
// In Markdown, with its heading; empty for an unknown code.
std::string manual_page(std::string_view code);

// Errors first, then by code. Equal ones keep their order.
void sort_findings(std::vector<Finding>& findings);

}  // namespace ldproof
