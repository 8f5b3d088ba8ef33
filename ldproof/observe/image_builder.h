// Turns the records of one stream into the episodes of its image.
#pragma once

#include <list>
#include <set>

#include "observe/audit_log.h"

namespace ldproof {

class ImageBuilder {
 public:
  void start(int32_t thread);
  // `parent` must outlive this.
  void inherit(ImageBuilder& parent, int64_t sequence);
  // `text` has at least three strings.
  void take(const audit::Record& record, const Strings& text);
  void take_file(const audit::Record& record, SeenFile file);
  // Forgets the loads, for an image that runs itself again.
  void discard();
  Image finish();

  bool has_run() const { return has_run_; }
  // About as many bytes as its records had.
  size_t weight() const { return weight_; }

  Image image;

 private:
  struct Thread {
    Episode* episode = nullptr;
    bool asked_for_root = false;
    bool is_over = false;
    std::string requested, requester;
    std::optional<SeenFile> last_file;  // which belongs to the next open, or else to the search under way
    size_t files_before_request = 0;

    bool is_adding() const;
    void settle_last_file();
  };

  Thread& count(const audit::Record& record);
  Episode& begin(Thread& thread, OpenCall call);
  std::pair<int64_t, std::string> object_at(int64_t address) const;
  void on_request(Thread& thread, const std::string& name, const std::string& requester,
                  const std::string& cwd);
  void on_open(Thread& thread, const audit::Record& record, const std::string& path);
  void on_consistent(Thread& thread);
  void on_close(Thread& thread, const audit::Record& record, const std::string& path);
  void fold_repeats();

  const ImageBuilder* parent_ = nullptr;
  int64_t sequence_ = 0;
  size_t weight_ = 0, folded_size_ = 0;
  bool has_run_ = false;
  std::list<Episode> episodes_;
  std::set<int64_t> forks_;
  std::map<int32_t, Thread> threads_;
  std::map<int64_t, std::string> by_address_;
};

}  // namespace ldproof
