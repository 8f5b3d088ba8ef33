#include "logs/log_reader.h"

#include <poll.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "logs/reading.h"

namespace ldproof {
namespace {

constexpr size_t kMostOfOneKind = 200, kMostRanks = 4096, kMostFrames = 6, kLongestQuote = 400,
                 kLinesOfAPaste = 20;

// What repeated tries have in common: "FFmpeg6" and "FFmpeg4", "libcudart.so.12" and "libcudart.so.11.0".
std::string attempt_key(std::string_view name) {
  std::string family = lower_case(LibraryName(name).stem);
  std::erase_if(family, [](char c) { return c < 'a' || c > 'z'; });
  return family;
}

// A host name that a launcher puts before every line looks like a program's, but repeats.
std::string_view without_repeated_prefix(std::string_view text, std::string_view before) {
  size_t end = text.find(' ');
  return end != text.npos && end && text[end - 1] == ':' && !contains(text.substr(0, end), "/") &&
                 !contains(text.substr(0, end), "Error") && !text.substr(0, end).ends_with("ld:") &&
                 before.starts_with(text.substr(0, end + 1))
             ? trim(text.substr(end))
             : text;
}

}  // namespace

void LogReader::add_line(std::string_view raw, uint64_t number) {
  Line& newest = line(0);
  newest.raw = raw;
  newest.number = number;
  newest.hints = wordings_hinted_by(raw);
  newest.cleaned.reset();
  newest.is_understood = false;
  ++added_;
  Line& middle = line(kReach);
  if (middle.raw.empty()) return;
  if (line(kReach - 1).hints.any() || middle.hints.any() || line(kReach + 1).hints.any()) read_middle_line();
  // A known message may begin on this line and have its fixed words on the next.
  if (middle.is_understood && log_.unknown_failure_line + 1 == middle.number &&
      line(kReach - 1).is_understood)
    log_.unknown_failure.clear();
  if (middle.is_understood) return;
  if (tells_of_failure(middle.raw)) {
    log_.unknown_failure.assign(middle.raw, 0, kLongestQuote);
    log_.unknown_failure_line = middle.number;
  } else if (middle.number <= kLinesOfAPaste && hints_at_failure(middle.raw)) {
    vague_failure_ = {middle.raw.substr(0, kLongestQuote), middle.number};
  }
}

void LogReader::read_middle_line() {
  const auto& rank = line(kReach).clean().rank;
  std::string text;
  std::vector<std::pair<size_t, Line*>> starts;
  CleanLine before;
  size_t from = 0, to = 0, wrap_width = 0;
  for (size_t offset = 0; offset < window_.size(); ++offset) {
    CleanLine current = line(offset).clean();
    if (line(offset).raw.empty() || (rank && current.rank && rank != current.rank)) continue;
    if (!starts.empty())
      current.text = std::string(without_repeated_prefix(current.text, starts.back().second->cleaned->text));
    wrap_width = continues_word(before, current, wrap_width) ? before.width : 0;
    if (!wrap_width) text += '\n';
    starts.emplace_back(text.size(), &line(offset));
    if (offset == kReach) from = text.size(), to = from + current.text.size();
    text += current.text;
    before = std::move(current);
  }
  for (auto& [symptom, start, end] :
       find_matches(text, from, to, line(kReach - 1).hints | line(kReach).hints | line(kReach + 1).hints)) {
    // The raw lines still have the log level. One that ends in a colon introduces the next.
    std::string context;
    std::vector<Line*> spanned;
    for (size_t i = 0; i < starts.size() && starts[i].first < end; ++i) {
      if (i + 1 < starts.size() && starts[i + 1].first <= start &&
          !(starts[i + 1].first == start && starts[i].second->cleaned->text.ends_with(':')))
        continue;
      context += (spanned.empty() ? "" : "\n") + starts[i].second->raw;
      spanned.push_back(starts[i].second);
    }
    symptom.quote = trim(std::string_view(text).substr(start, std::min(end - start, kLongestQuote)));
    std::replace_if(
        symptom.quote.begin(), symptom.quote.end(), [](char c) { return c == '\n' || c == '\t'; }, ' ');
    symptom.line = line(kReach).number;
    if (rank) symptom.ranks = {*rank};
    bool is_real = interpret(symptom, std::string_view(text).substr(0, start), context);
    // An absent module is a finding only if its file is here, so that line may yet be unexplained.
    bool is_message = symptom.kind < Symptom::kFrame && symptom.kind != Symptom::kModuleAbsent;
    for (Line* one : spanned)
      one->is_understood |= symptom.kind == Symptom::kHarmless || (is_real && is_message);
    if (is_real) record(std::move(symptom));
  }
}

void LogReader::record(Symptom symptom) {
  switch (symptom.kind) {
    case Symptom::kTraceback: return frames_.clear();
    case Symptom::kFrame:
      if (symptom.object.starts_with('<')) return;
      std::erase(frames_, symptom.object);
      if (frames_.size() == kMostFrames) frames_.erase(frames_.begin());
      return frames_.push_back(std::move(symptom.object));
    case Symptom::kAttempt: attempt_ = attempt_key(symptom.name); return;
    case Symptom::kGaveUp: gave_up_ = true; return;
    case Symptom::kSuccess:
      for (Symptom& earlier : log_.symptoms)
        if (std::string family = attempt_key(symptom.name);
            earlier.kind == Symptom::kLibraryAbsent && !family.empty() &&
            (earlier.attempt == family || (!earlier.is_raised && attempt_key(earlier.name) == family)))
          earlier.tone = Symptom::kAside, earlier.detail = "the log goes on to load `" + symptom.name + "`";
      return;
    default: break;
  }
  symptom.attempt = std::exchange(attempt_, "");
  std::string key = join(
      {std::to_string(symptom.kind), symptom.object, symptom.name, symptom.version, symptom.provider}, "\n");
  if (auto known = known_.find(key); known != known_.end()) {
    Symptom& first = log_.symptoms[known->second];
    ++first.count;
    // NumPy prints its complaint, then the stack, and then the complaint in other words.
    if (symptom.kind == Symptom::kOldNumpy && first.count == 2) first.frames = frames_;
    first.tone = std::max(first.tone, symptom.tone);
    if (first.ranks.size() < kMostRanks) first.ranks.merge(symptom.ranks);
  } else if (++kind_counts_[{symptom.kind, symptom.tone}] > kMostOfOneKind) {
    ++log_.unlisted;
  } else {
    known_.emplace(std::move(key), log_.symptoms.size());
    symptom.frames = frames_;
    log_.symptoms.push_back(std::move(symptom));
  }
}

Log LogReader::finish() {
  log_.lines = splitter_.finish();
  for (size_t i = 0; i < kReach; ++i) add_line("", 0);
  // TensorFlow mentions each library that it lacks, and says apart whether that cost it the GPU.
  for (Symptom& symptom : log_.symptoms)
    if (gave_up_ && symptom.kind == Symptom::kLibraryAbsent && symptom.detail.empty())
      symptom.tone = std::max(symptom.tone, Symptom::kWarned);
  if (log_.unknown_failure.empty() && log_.symptoms.empty() && log_.lines <= kLinesOfAPaste)
    std::tie(log_.unknown_failure, log_.unknown_failure_line) = vague_failure_;
  log_.unknown_failure = clean_line(log_.unknown_failure).text;
  return std::move(log_);
}

Log read_log(const std::string& path) {
  Descriptor file = open_input(path);
  // A named pipe would read as empty until its writer has come.
  pollfd waiting{file.get(), POLLIN, 0};
  poll(&waiting, 1, -1);
  LogReader reader;
  std::string piece(256 << 10, '\0');
  for (bool is_first = true; ssize_t count = read(file.get(), piece.data(), piece.size()); is_first = false) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error(path, errno);
    if (const char* format = is_first ? binary_format_of(std::string_view(piece).substr(0, count)) : nullptr)
      throw Malformed(path, format);
    reader.feed(std::string_view(piece).substr(0, count));
  }
  return reader.finish();
}

}  // namespace ldproof
