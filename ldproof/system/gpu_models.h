// From what the driver says of a GPU to its architecture, which it does not publish.
#pragma once

#include <string>

namespace ldproof {

// "sm_90"; empty if it is not known. `device_id` is the PCI one, or 0.
std::string target_of_gpu(std::string_view model, uint64_t device_id);
// For a name as people type it, such as "h100" or "RTX 4090".
std::string target_of_typed_model(std::string_view model);
// Whether it is a card for desktops and laptops, on which no forward-compatible libcuda runs.
bool is_consumer_gpu(std::string_view model);

}  // namespace ldproof
