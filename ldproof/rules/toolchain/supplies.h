// How a build gets what it lacks. Its user cannot edit its commands, so each fix is a variable or a package.
#pragma once

#include "findings/build_evidence.h"
#include "findings/diagnosis.h"

namespace ldproof {

// The folder that has this interpreter's Python.h; empty if its headers are not installed.
std::string python_include_folder(const Machine& machine, const BuildSite& site);

void offer_header(const Machine& machine, const BuildSite& site, const std::string& header,
                  Diagnosis& diagnosis);
// For `-lNAME`.
void offer_library(const Machine& machine, const BuildSite& site, const std::string& name,
                   Diagnosis& diagnosis);
// For a library that a linked one needs.
void offer_dependency(const Machine& machine, const BuildSite& site, const std::string& soname,
                      Diagnosis& diagnosis);
// A compiler or ninja.
void offer_tool(const Machine& machine, const BuildSite& site, const std::string& name, Diagnosis& diagnosis);
// One for the CUDA major of the site's torch, other than the one in use.
void offer_toolkit(const Machine& machine, const BuildSite& site, Diagnosis& diagnosis);
void offer_older_gcc(const Machine& machine, const BuildSite& site, uint64_t newest, Diagnosis& diagnosis);
// Takes a target such as "sm_70" out of TORCH_CUDA_ARCH_LIST.
void offer_other_targets(const BuildSite& site, const Strings& unsupported, Diagnosis& diagnosis);

// "sm_80" for each entry of a list such as "8.0;9.0+PTX". The names of generations are passed over.
Strings targets_in_arch_list(std::string_view list);

}  // namespace ldproof
