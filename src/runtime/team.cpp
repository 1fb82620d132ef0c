#include "runtime/team.h"

#include <algorithm>
#include <utility>

#include "runtime/aligned.h"

namespace discern {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};
// Waking a sleeping thread costs as much as a phase of a network's step, so threads spin first.
constexpr std::chrono::microseconds kSpinTime{300};

// Unwinds a task once another has failed. The first failure is the one that is reported.
struct Cancelled : std::exception {};

thread_local std::size_t current_worker = 0;

std::size_t core_count() {
  static const std::size_t cores = std::max(1U, std::thread::hardware_concurrency());
  return cores;
}

template <typename Condition>
bool spin_until(const Condition& ready) {
  const std::chrono::steady_clock::time_point end = std::chrono::steady_clock::now() + kSpinTime;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

Team::Team(std::size_t threads, Monitor monitor)
    : size_(std::clamp<std::size_t>(threads, 1, core_count())), monitor_(std::move(monitor)) {}

Team::~Team() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    closing_ = true;
  }
  work_posted_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Team::for_each(std::size_t count, const Task& task) {
  if (size_ > 1 && count > 1 && unfinished_ == 0) {
    run_in_parallel(count, task);
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    poll();
    task(i, current_worker);
  }
}

void Team::for_blocks(std::size_t count, std::size_t block, const BlockTask& task) {
  for_each(ceil_div(count, block), [&](std::size_t i, std::size_t worker) {
    task(i * block, std::min(count, (i + 1) * block), worker);
  });
}

void Team::poll() {
  if (failed_) throw Cancelled();
  if (std::this_thread::get_id() != caller_) return;
  const Clock::time_point now = Clock::now();
  if (now - last_poll_ < kPollInterval) return;
  last_poll_ = now;
  const double total = static_cast<double>(total_);
  monitor_(total > 0 ? std::min(1.0, static_cast<double>(done_) / total) : 0.0);
}

void Team::expect(std::size_t total) {
  total_ = total;
  done_ = 0;
}

void Team::run_in_parallel(std::size_t count, const Task& task) {
  while (workers_.size() + 1 < std::min(size_, count)) {
    workers_.emplace_back(&Team::serve, this, workers_.size() + 1);
  }
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    task_ = &task;
    count_ = count;
    unfinished_ = count;
    unclaimed_ = count;
  }
  work_posted_.notify_all();
  take_tasks(0);

  const auto finished = [this] { return unfinished_ == 0; };
  while (!spin_until(finished)) {
    try {
      poll();
    } catch (...) {
      record_failure();
    }
    std::unique_lock<std::mutex> lock(mutex_);
    work_finished_.wait_for(lock, kPollInterval, finished);
  }
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::take_tasks(std::size_t worker) {
  std::size_t left = unclaimed_;
  while (left > 0) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    try {
      poll();
      (*task_)(count_ - left, worker);
    } catch (...) {
      record_failure();
    }
    if (--unfinished_ == 0 && worker != 0) {
      const std::lock_guard<std::mutex> lock(mutex_);
      work_finished_.notify_one();
    }
    left = unclaimed_;
  }
}

void Team::serve(std::size_t worker) {
  current_worker = worker;
  const auto called = [this] { return unclaimed_ > 0 || closing_; };
  while (!closing_) {
    take_tasks(worker);
    if (spin_until(called)) continue;
    std::unique_lock<std::mutex> lock(mutex_);
    work_posted_.wait(lock, called);
  }
}

void Team::record_failure() {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (failed_) return;
  failure_ = std::current_exception();
  failed_ = true;
}

}  // namespace discern
