// Times cases on request, so that compare.py can alternate between programs and noise hits them alike.
#pragma once

#include <ctime>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

class BenchmarkServer {
 public:
  /// One thread is timed by its CPU time, and several by the wall clock.
  explicit BenchmarkServer(int threads) : clock_(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC) {}

  template <class Operation>
  void add(const std::string& name, Operation operation) {
    const auto repeat = [operation](long count) {
      for (long i = 0; i < count; ++i) {
        const auto& result = operation();
        asm volatile("" : : "g"(&result) : "memory");
      }
    };
    cases_.push_back({name, repeat});
  }

  /// Prints the names on one line. Then answers each name on stdin with the nanoseconds of one call.
  void serve() {
    for (const Case& known : cases_) std::cout << known.name << ' ';
    std::cout << std::endl;
    for (std::string name; std::cin >> name;)
      for (Case& known : cases_)
        if (known.name == name) std::cout << measure(known) << std::endl;
  }

 private:
  struct Case {
    std::string name;
    std::function<void(long)> repeat;
    long count = 1;
  };

  double now() const {
    timespec time{};
    clock_gettime(clock_, &time);
    return double(time.tv_sec) * 1e9 + double(time.tv_nsec);
  }

  double measure(Case& measured) const {
    constexpr double kShortestBatch = 5e6;
    measured.repeat(1);  // the other program has had the caches
    for (;; measured.count *= 2) {
      const double start = now();
      measured.repeat(measured.count);
      const double elapsed = now() - start;
      if (elapsed >= kShortestBatch) return elapsed / double(measured.count);
    }
  }

  clockid_t clock_;
  std::vector<Case> cases_;
};
