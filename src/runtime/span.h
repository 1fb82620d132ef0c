#pragma once

#include <cstddef>
#include <vector>

namespace discern {

// A run of values that someone else owns.
template <typename T>
class Span {
 public:
  Span() = default;
  Span(const T* data, std::size_t size) : data_(data), size_(size) {}
  template <typename Allocator>
  Span(const std::vector<T, Allocator>& values) : Span(values.data(), values.size()) {}

  const T* data() const { return data_; }
  std::size_t size() const { return size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  const T& front() const { return data_[0]; }
  const T& back() const { return data_[size_ - 1]; }

 private:
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

// How many of the rising `steps` are at most x, by a search without branches.
inline std::size_t count_up_to(Span<double> steps, double x) {
  std::size_t count = 0;
  for (std::size_t left = steps.size() + 1; left > 1; left -= left / 2) {
    count += (left / 2) & -static_cast<std::size_t>(steps[count + left / 2 - 1] <= x);
  }
  return count;
}

// The same for each of `x`, added to `counts` of 0. The searches go in step, so that none waits for
// its own last load.
inline void count_up_to(Span<double> steps, Span<double> x, std::size_t* counts) {
  for (std::size_t left = steps.size() + 1; left > 1; left -= left / 2) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      counts[i] += (left / 2) & -static_cast<std::size_t>(steps[counts[i] + left / 2 - 1] <= x[i]);
    }
  }
}

// The piece between rising `knots` that holds x. The first and last reach to infinity.
inline std::size_t find_piece(Span<double> knots, double x) {
  return count_up_to({knots.data() + 1, knots.size() - 2}, x);
}

}  // namespace discern
