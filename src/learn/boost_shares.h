#pragma once

// A tree's loops last microseconds, and moving their data to another core's cache would take as
// long. So each thread keeps to the same stretch of rows, or of features, for a whole fit.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <vector>

#include "runtime/aligned.h"
#include "runtime/team.h"

namespace discern::boost {

// Items 0 to count - 1 in equal stretches, one for each thread. The stretches depend on the number
// of threads, so only sums of whole numbers may be taken over them.
class Shares {
 public:
  // A share has at least `least` items, unless it is the only one.
  Shares(Team& team, std::size_t threads, std::size_t count, std::size_t least)
      : team_(team), count_(count), taken_(std::clamp<std::size_t>(count / least, 1, threads)) {}

  std::size_t size() const { return taken_.size(); }
  std::size_t begin(std::size_t share) const { return share * count_ / size(); }
  std::size_t end(std::size_t share) const { return begin(share + 1); }

  // Calls task(share) for every share. A thread that is done takes one that has not been started.
  template <typename Task>
  void for_shares(const Task& task) {
    if (size() == 1) {
      task(0);
      return;
    }
    const std::size_t turn = ++turn_;
    team_.for_each(size(), [&](std::size_t /*task*/, std::size_t worker) {
      std::size_t share = worker % size();
      while (taken_[share].turn.exchange(turn) == turn) share = (share + 1) % size();
      task(share);
    });
  }

  // Calls task(item) for every item.
  template <typename Task>
  void for_items(const Task& task) {
    for_shares([&](std::size_t share) {
      for (std::size_t i = begin(share), last = end(share); i < last; ++i) task(i);
    });
  }

 private:
  struct alignas(kCacheLine) Claim {
    std::atomic<std::size_t> turn{0};
  };

  Team& team_;
  std::size_t count_;
  std::size_t turn_ = 0;
  std::vector<Claim> taken_;
};

}  // namespace discern::boost
