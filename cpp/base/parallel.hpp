// The one place that starts threads, polls for Ctrl-C and reports progress.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "base/views.hpp"

namespace rs {

// The CPUs that this process may use, up to the cap.
int default_threads();
void cap_default_threads(int most);

class Runner {
 public:
  // Called now and then, on the caller's thread, with the fraction done. It throws to stop the job.
  using Poll = std::function<void(double)>;
  using Body = std::function<void(Index task, int worker)>;

  // `threads` may be 0 for the default.
  explicit Runner(int threads, Poll poll = {});

  // How many workers parallel_for uses for such a job, for sizing per-worker scratch.
  int workers(Index tasks, double nanoseconds);

  // Runs body(task, worker) for each task, handed out in ascending order. `nanoseconds` is a rough
  // one-thread cost of all the tasks; small jobs stay on the caller's thread. Does not nest.
  void parallel_for(Index tasks, double nanoseconds, const Body& body);

  // parallel_for over [0, count), cut into ranges: body(begin, end).
  void parallel_ranges(Index count, double nanoseconds_each,
                       const std::function<void(Index, Index)>& body);

  // The following parallel_for calls move the progress bar from `from` to `to`.
  void stage(double from, double to);

  // For tasks and serial loops that can outlast 50 ms: throws once the job is stopped.
  void checkpoint();

 private:
  using Clock = std::chrono::steady_clock;

  int threads_;
  Poll poll_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point last_poll_{};
  double stage_from_ = 0, stage_to_ = 1;
  Index tasks_ = 1;
  std::atomic<Index> done_{0};
  std::atomic<bool> stopped_{false};
};

}  // namespace rs
