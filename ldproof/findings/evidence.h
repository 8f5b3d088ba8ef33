// What a command has gathered, and what the user asks of it.
#pragma once

#include "elf/exports.h"
#include "findings/ignore.h"
#include "findings/job_evidence.h"
#include "findings/scenario.h"

namespace ldproof {

// Something that could not be judged.
struct Gap {
  enum Kind : uint8_t {
    kCaveat,            // `detail` limits the answer for `file`
    kUpwardLink,        // `file` leads to a folder that holds the one being checked
    kNoFiles,           // there is no native file in `detail`
    kLink,              // for the reason in `detail`
    kBorrowedVariable,  // an image was judged under this machine's `detail`
    kOtherJobs,         // `count` ranks were left out, as `detail` says
    kOtherUsers,        // `count` processes
    kSearchCutShort     // after `count` folders
  };
  Kind kind = kCaveat;
  std::string file, detail;
  size_t count = 0;
};

// A mapped file that is no longer on the disk.
struct ReplacedFile {
  ObjectReport mapped;
  std::optional<ObjectReport> successor;  // what its name leads to now
  int pid = 0;
};

struct SavedReport {
  std::string path;
  Report report;
};

struct ExportEvidence {
  std::string library;
  std::vector<Export> symbols;
  std::string list_path, list;  // what they should be, if that is asked
};

class Resolver;

struct Evidence {
  Report report;
  // The rules for a process, a file, a link or a log are applied as each is gathered, because a large
  // environment has thousands of processes and only those with a fault are kept.
  Diagnoses diagnoses;
  std::vector<Gap> gaps;
  std::vector<ReplacedFile> replaced_files;
  std::optional<JobEvidence> job;
  std::vector<SavedReport> before_and_after;
  std::optional<ExportEvidence> exports;

  std::vector<LayerReport> added_layers;  // for the version table, beyond what the processes yield
  std::shared_ptr<const Scenario> rerun;  // under --try-fixes
  std::shared_ptr<Resolver> resolver;     // under --resolve
  std::optional<Environment> variables;   // that the files were judged under, if not ldproof's own
};

struct Policy {
  std::vector<IgnoreRule> ignored;
  std::optional<Report> baseline;
  std::string baseline_path;
  Strings requirements, forbidden;
  std::string component;  // the only one in the version table
  Strings gpus;           // to judge device code against, in place of those present
  std::string driver;     // the same for the kernel driver
  bool probes = false;
  std::function<void(const std::string& progress)> resolves;  // set under --resolve
  bool wants_versions = false;                                // the version table is part of the verdict
  bool wants_overview = false;                                // it is only shown
};

}  // namespace ldproof
