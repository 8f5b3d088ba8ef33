// Packages that do not fit each other. These functions turn a diagnosis about files into one about packages:
// they give it a headline, and the fixes that change a release.
#pragma once

#include "rules/remedies.h"

namespace ldproof {

// Which way a package has to move to fit the one that stays.
enum class Move : uint8_t { kUp, kDown, kEitherWay, kOtherBuild };
// "keep KEPT, and install the MOVED that fits it".
Remedy keep_and_refit(const Machine& machine, const Package& moved, Move move, const Package& kept);
bool is_torch_package(const Package& package);

// For a requester that was built for another release of what it uses: adds each broken pin on one of
// `providers` (all of them when empty) as evidence, and the ways to mend it. Returns the pins.
std::vector<BrokenPin> add_broken_pins(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester,
                                       const std::vector<ObjectId>& providers);
// If the owner declares a range that admits the provider, the diagnosis becomes `requirement-wrong`, and this
// is that range.
std::optional<Requirement> blame_declared_range(const RuleContext& c, Diagnosis& diagnosis,
                                                const Package& owner, const Package& provider);
// Where no pin is broken, and the provider lacks a symbol or a version that the requester needs.
void add_unpinned_misfit(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester, ObjectId provider,
                         bool lacks_c_function);
// Only where the user builds the requester; others get releases.
void add_rebuild_advice(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester, ObjectId provider,
                        const std::string& flags = "");

// How a binary differs from the torch that it gets.
struct TorchMisfit {
  const InstalledTorch* torch = nullptr;
  size_t lacking = 0;                 // of the torch symbols that it needs
  std::optional<TorchRange> release;  // set if that is not the installed one's
  std::optional<int64_t> cuda;        // the same
  bool needs_cuda_build = false;
  bool has_other_string_abi = false;

  bool needs_newer_torch() const { return release && release->starts_after(torch->version); }
};
// Nullopt for a file that does not use torch, is torch's own, or fits it.
std::optional<TorchMisfit> find_torch_misfit(const RuleContext& c, ObjectId requester);
// Includes add_broken_pins().
std::vector<BrokenPin> add_torch_misfit(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester,
                                        const TorchMisfit& misfit);

}  // namespace ldproof
