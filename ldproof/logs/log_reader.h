// Pasted text to symptoms, in one pass and in memory that does not grow with the log.
#pragma once

#include <array>
#include <map>

#include "logs/cleanup.h"
#include "logs/line_splitter.h"
#include "logs/wordings.h"

namespace ldproof {

class LogReader {
 public:
  LogReader() = default;
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;

  void feed(std::string_view bytes) { splitter_.feed(bytes); }
  Log finish();

 private:
  // A message may be wrapped over this many lines on either side of its fixed words.
  static constexpr size_t kReach = 4;

  struct Line {
    std::string raw;
    uint64_t number = 0;
    WordingSet hints;
    std::optional<CleanLine> cleaned;
    bool is_understood = false;

    const CleanLine& clean() { return cleaned ? *cleaned : cleaned.emplace(clean_line(raw)); }
  };

  // Offsets run from 0 to 2 * kReach, and the line being read is in the middle.
  Line& line(size_t offset) { return window_[(added_ + offset) % window_.size()]; }
  void add_line(std::string_view raw, uint64_t number);
  void read_middle_line();
  void record(Symptom symptom);

  LineSplitter splitter_{[this](std::string_view raw, uint64_t number) { add_line(raw, number); }};
  std::array<Line, 2 * kReach + 1> window_;
  size_t added_ = 0;
  Strings frames_;
  std::string attempt_;
  bool gave_up_ = false;
  std::map<std::string, size_t> known_;
  std::map<std::pair<Symptom::Kind, Symptom::Tone>, size_t> kind_counts_;
  std::pair<std::string, uint64_t> vague_failure_;  // with its line
  Log log_;
};

// A file or pipe; "-" is standard input. Throws InputError.
Log read_log(const std::string& path);

}  // namespace ldproof
