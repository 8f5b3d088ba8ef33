#pragma once

#include <functional>

#include "findings/resolver.h"

namespace ldproof {

// One that judges candidates by checking the whole environment with their files laid over it.
std::shared_ptr<Resolver> make_resolver(Environment environment,
                                        std::function<void(const std::string&)> progress);

}  // namespace ldproof
