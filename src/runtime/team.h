#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace discern {

// The threads of one call from R. Workers start when first needed and are joined when the team
// goes out of scope, so none outlives the call or crosses a fork().
//
// Which thread runs a task varies. For results that do not, let the size of the problem alone
// define the tasks, give each its own output, and combine the outputs in task order.
class Team {
 public:
  // Runs on the calling thread, a few times a second, with the fraction done. Throws to cancel.
  using Monitor = std::function<void(double fraction)>;
  // `worker`, below size(), indexes scratch space.
  using Task = std::function<void(std::size_t task, std::size_t worker)>;
  using BlockTask = std::function<void(std::size_t begin, std::size_t end, std::size_t worker)>;

  Team(std::size_t threads, Monitor monitor);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  std::size_t size() const { return size_; }

  // Runs tasks 0 to count - 1 and rethrows the first exception. Called from inside a task, it
  // runs them in order on that thread; a lone task leaves the team free for loops of its own.
  void for_each(std::size_t count, const Task& task);
  // Cuts [0, count) into blocks of `block` items, a task each.
  void for_blocks(std::size_t count, std::size_t block, const BlockTask& task);

  // Throws if the call was interrupted or another task failed. Safe on any thread. for_each()
  // polls between tasks; a task that can last over a tenth of a second polls for itself.
  void poll();

  // Progress is the sum given to advance(), from any thread, over the total given to expect().
  void expect(std::size_t total);
  void advance(std::size_t done = 1) { done_ += done; }

 private:
  using Clock = std::chrono::steady_clock;

  void run_in_parallel(std::size_t count, const Task& task);
  void take_tasks(std::size_t worker);
  void serve(std::size_t worker);
  void record_failure();

  std::size_t size_;
  Monitor monitor_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point last_poll_ = Clock::now();
  std::atomic<std::size_t> total_{0};
  std::atomic<std::size_t> done_{0};

  // Written only while no task is unfinished.
  const Task* task_ = nullptr;
  std::size_t count_ = 0;

  std::atomic<std::size_t> unclaimed_{0};
  std::atomic<std::size_t> unfinished_{0};
  std::atomic<bool> failed_{false};
  std::atomic<bool> closing_{false};
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable work_posted_;
  std::condition_variable work_finished_;
  std::vector<std::thread> workers_;
};

}  // namespace discern
