// An idle process that tells which signals it got. See Note [Signals].
#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "base/io.h"
#include "base/text.h"

namespace ldproof {

class SignalWitness {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Group { kSame, kOwn };

  // Call with all signals blocked. One that cannot be started sees nothing.
  SignalWitness(const Strings& command, Group group);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  // Readable when there is something to collect; -1 once the process is gone.
  int descriptor() const { return reports_ ? reports_->get() : -1; }
  void collect();
  // Whether it has lately got this signal too. Each time that it did counts once.
  bool confirms(int signal);

 private:
  struct Sighting {
    int signal;
    Clock::time_point time;
  };

  void catch_up();

  int pid_ = -1;
  int questions_ = 0;  // that it has not answered yet
  std::optional<Descriptor> reports_;
  std::deque<Sighting> sightings_;
};

}  // namespace ldproof
