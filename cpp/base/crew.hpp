// Threads that stay ready through one job, for an algorithm made of many short parallel loops.
#pragma once

#include <atomic>
#include <thread>

#include "base/parallel.hpp"

namespace rs {

class Crew {
 public:
  // Does one part of a loop. It must not throw.
  using Part = void (*)(void* context, Index part);

  // Until lead() is called, the crew is just the thread that calls share().
  explicit Crew(Runner& runner) : runner_(runner) {}

  // Runs `job` on this thread, while the runner's others wait to help with its share() calls.
  template <class Job>
  void lead(Index most_parts, double nanoseconds, const Job& job) {
    std::atomic<bool> done{false};
    // Helpers hold their task until the end, so one task is always left for worker 0.
    const int members = runner_.workers(most_parts, nanoseconds);
    runner_.parallel_for(members, nanoseconds, [&](Index, int worker) {
      if (worker == 0 && !done) {
        job();
        done = true;
      }
      while (!done) {
        runner_.checkpoint();
        if (!take_part()) std::this_thread::yield();
      }
    });
  }

  // Runs every part, on any thread and in any order, unless the job is stopped.
  void share(Index parts, Part part, void* context) {
    parts_ = parts, part_ = part, context_ = context;
    unfinished_ = parts;
    unclaimed_ = parts;
    // However this ends, no helper may go on using the context.
    struct Wait {
      Crew& crew;
      ~Wait() {
        crew.unfinished_ -= crew.unclaimed_.exchange(0);
        while (crew.unfinished_ > 0) std::this_thread::yield();
      }
    } const wait{*this};
    while (take_part()) runner_.checkpoint();
  }

  template <class Body>
  void share(Index parts, Body body) {
    share(parts, [](void* self, Index part) { (*static_cast<Body*>(self))(part); }, &body);
  }

 private:
  bool take_part() {
    Index left = unclaimed_;
    while (left > 0 && !unclaimed_.compare_exchange_weak(left, left - 1)) {
    }
    if (left <= 0) return false;
    part_(context_, parts_ - left);
    --unfinished_;
    return true;
  }

  Runner& runner_;
  Index parts_ = 0;
  Part part_ = nullptr;
  void* context_ = nullptr;
  std::atomic<Index> unclaimed_{0}, unfinished_{0};
};

}  // namespace rs
