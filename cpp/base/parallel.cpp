#include "base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <vector>

namespace rs {
namespace {

// Starting a thread costs some tens of microseconds.
constexpr double kNanosecondsPerWorker = 100e3;
constexpr double kNanosecondsPerRange = 50e3;
constexpr std::chrono::milliseconds kPollInterval{50};

// Unwinds a task after another thread has stopped the job.
struct Stopped {};

std::atomic<int> most_default_threads{INT_MAX};

int usable_cpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int default_threads() { return std::min(usable_cpus(), most_default_threads.load()); }

void cap_default_threads(int most) { most_default_threads = std::max(most, 1); }

Runner::Runner(int threads, Poll poll) : threads_(threads), poll_(std::move(poll)) {}

int Runner::workers(Index tasks, double nanoseconds) {
  const double useful = std::min(static_cast<double>(tasks), nanoseconds / kNanosecondsPerWorker);
  if (useful < 2) return 1;
  if (threads_ == 0) threads_ = default_threads();
  return static_cast<int>(std::min<double>(useful, threads_));
}

void Runner::stage(double from, double to) {
  stage_from_ = from;
  stage_to_ = to;
  done_ = 0;
}

void Runner::checkpoint() {
  if (stopped_.load(std::memory_order_relaxed)) throw Stopped{};
  if (!poll_ || std::this_thread::get_id() != caller_) return;
  const auto now = Clock::now();
  if (last_poll_ == Clock::time_point{}) last_poll_ = now;
  if (now - last_poll_ < kPollInterval) return;
  last_poll_ = now;
  poll_(stage_from_ + (stage_to_ - stage_from_) * static_cast<double>(done_) / tasks_);
}

void Runner::parallel_for(Index tasks, double nanoseconds, const Body& body) {
  tasks_ = std::max<Index>(tasks, 1);
  done_ = 0;
  const int wanted = workers(tasks, nanoseconds);
  if (wanted == 1) {
    for (Index task = 0; task < tasks; done_.store(++task, std::memory_order_relaxed)) {
      checkpoint();
      body(task, 0);
    }
    return;
  }

  std::atomic<Index> next{0};
  std::mutex mutex;
  std::condition_variable finished;
  std::size_t finished_helpers = 0;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (const Stopped&) {
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
      stopped_ = true;
    }
  };
  const auto work = [&](int worker) {
    guarded([&] {
      for (Index task; (task = next++) < tasks; ++done_) {
        checkpoint();
        body(task, worker);
      }
    });
  };

  // Threads live for one call: a pool would be dead in a forked child.
  std::vector<std::thread> helpers;
  helpers.reserve(wanted - 1);
  try {
    for (int worker = 1; worker < wanted; ++worker) {
      helpers.emplace_back([&, worker] {
        work(worker);
        const std::lock_guard lock(mutex);
        ++finished_helpers;
        finished.notify_one();
      });
    }
  } catch (const std::system_error&) {
    // The system gives no more threads; those that started share the tasks.
  }
  work(0);
  const auto all_finished = [&] {
    std::unique_lock lock(mutex);
    return finished.wait_for(lock, kPollInterval,
                             [&] { return finished_helpers == helpers.size(); });
  };
  while (!all_finished()) guarded([&] { checkpoint(); });
  for (auto& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

void Runner::parallel_ranges(Index count, double nanoseconds_each,
                             const std::function<void(Index, Index)>& body) {
  const auto step = static_cast<Index>(kNanosecondsPerRange / std::max(nanoseconds_each, 0.01)) + 1;
  parallel_for(ceil_div(count, step), count * nanoseconds_each,
               [&](Index task, int) { body(task * step, std::min(count, (task + 1) * step)); });
}

}  // namespace rs
