#pragma once

#include "loader/process.h"

namespace ldproof {

// Dependencies before their users, ties broken as this loader breaks them. The order decides which undefined
// symbol is reported, and which copy of an STB_GNU_UNIQUE symbol the whole process gets.
std::vector<ObjectId> relocation_order(const Process& process, const Load& load);

}  // namespace ldproof
