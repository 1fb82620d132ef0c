#include "kde/kernel_index.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "kde/kernel_pieces.h"
#include "kde/kernel_series.h"
#include "kde/kernel_strips.h"
#include "simd/kernels.h"

namespace discern::kde {

void Whitening::apply(const MatrixView& x, std::size_t begin, std::size_t count, double* z,
                      std::size_t stride) const {
  const simd::KdeKernels& kernels = simd::kernels().kde;
  for (std::size_t j = 0; j < x.cols; ++j) {
    const double own = unmix == nullptr ? 1 : unmix[j + j * x.cols];
    kernels.affine(x.column(j) + begin, count, centre[j], own / bandwidth[j], false,
                   z + j * stride);
    for (std::size_t k = 0; unmix != nullptr && k < j; ++k) {
      kernels.affine(x.column(k) + begin, count, centre[k], unmix[k + j * x.cols] / bandwidth[k],
                     true, z + j * stride);
    }
  }
}

namespace {

constexpr std::size_t kBlock = 1024;

// Each byte with a 0 put above each of its bits.
constexpr std::array<std::uint16_t, 256> kSpacedBits = [] {
  std::array<std::uint16_t, 256> spaced{};
  for (std::size_t i = 1; i < spaced.size(); ++i) spaced[i] = spaced[i / 2] * 4 + i % 2;
  return spaced;
}();

// In one or two dimensions, one counting sort on a lattice does the work of the first dozen levels
// of splits. Keys interleave the bits of the two axes, so each half of a range of keys is a box.
// The outermost cells take whatever lies beyond the lattice.
class Lattice {
 public:
  Lattice(const MatrixView& x, const Whitening& whitening, double least_width)
      : dimension_(x.cols) {
    while (size() * 16 < x.rows && size() < (dimension_ == 1 ? 4096 : 65536)) side_ *= 2;
    cells_per_unit_ = std::min(1 / least_width, static_cast<double>(side_) / extent(x, whitening));
  }

  std::size_t size() const { return dimension_ == 1 ? side_ : side_ * side_; }

  // The keys of a block of whitened rows. Overwrites twice as many.
  void keys(const double* z, std::size_t count, std::int32_t* keys) const {
    for (std::size_t j = 0; j < dimension_; ++j) {
      simd::kernels().kde.cells(z + j * kBlock, count, cells_per_unit_, side_, keys + j * kBlock);
    }
    for (std::size_t i = 0; dimension_ == 2 && i < count; ++i) {
      keys[i] = kSpacedBits[keys[i]] | kSpacedBits[keys[kBlock + i]] << 1U;
    }
  }

 private:
  // A width about the centre that holds nearly all of a sample of the rows.
  static double extent(const MatrixView& x, const Whitening& whitening) {
    std::array<double, 128> reach{};
    for (std::size_t i = 0; i < reach.size(); ++i) {
      std::array<double, 2> z{};
      whitening.apply(x, i * x.rows / reach.size(), 1, z.data(), 1);
      reach[i] = std::fmax(std::fmax(std::fabs(z[0]), std::fabs(z[1])), 1e-3);
    }
    std::nth_element(reach.begin(), reach.end() - 6, reach.end());
    return 3 * *(reach.end() - 6);
  }

  std::size_t dimension_;
  std::size_t side_ = 2;
  double cells_per_unit_ = 1;
};

class Builder {
 public:
  Builder(const MatrixView& x, Layout layout, double* points, double* weights, Team& team)
      : rows_(x.rows), dimension_(x.cols), layout_(layout), team_(team) {
    index_.points = {points, weights, rows_, dimension_, rows_};
    for (std::size_t j = 0; j < dimension_; ++j) columns_.push_back(points + j * rows_);
    if (weights != nullptr) columns_.push_back(weights);
  }

  Tree build(const MatrixView& x, const double* weights, const Whitening& whitening) {
    if (layout_ != Layout::kFlat && dimension_ <= 2 && rows_ > kBlock) {
      const Lattice lattice(x, whitening, layout_ == Layout::kSeries ? cell_width(dimension_) : 0);
      sort_on(lattice, x, weights, whitening);
      split_keys(0, lattice.size());
    } else {
      team_.for_blocks(rows_, kBlock, [&](std::size_t begin, std::size_t end, std::size_t) {
        whitening.apply(x, begin, end - begin, columns_[0] + begin, rows_);
      });
      if (weights != nullptr) std::copy_n(weights, rows_, columns_.back());
      split_points(0, rows_);
    }
    tree_.series.resize(cells_.size() * summary_size());
    team_.for_each(cells_.size(), [&](std::size_t cell, std::size_t /*worker*/) {
      const double* leaf = node(cells_[cell]);
      double* const summary = &tree_.series[cell * summary_size()];
      if (layout_ == Layout::kSeries) return expand(index_, leaf, summary);
      arrange_strips(columns_, dimension_, static_cast<std::size_t>(leaf[kBegin]),
                     static_cast<std::size_t>(leaf[kEnd]), summary);
    });
    if (layout_ == Layout::kTree && dimension_ == 1) add_moments(index_.points, tree_);
    return std::move(tree_);
  }

 private:
  void sort_on(const Lattice& lattice, const MatrixView& x, const double* weights,
               const Whitening& whitening) {
    std::vector<double> z(2 * kBlock + simd::kPointPadding);
    std::array<std::int32_t, 2 * kBlock> keys{};
    // Working the keys out twice is quicker than keeping them.
    const auto read_block = [&](std::size_t begin) {
      team_.poll();
      const std::size_t count = std::min(kBlock, rows_ - begin);
      whitening.apply(x, begin, count, z.data(), kBlock);
      lattice.keys(z.data(), count, keys.data());
      return count;
    };
    starts_.assign(lattice.size() + 1, 0);
    for (std::size_t begin = 0; begin < rows_; begin += kBlock) {
      const std::size_t count = read_block(begin);
      for (std::size_t i = 0; i < count; ++i) ++starts_[keys[i] + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

    std::vector<std::uint32_t> next = starts_;
    std::array<std::uint32_t, kBlock> places{};
    for (std::size_t begin = 0; begin < rows_; begin += kBlock) {
      const std::size_t count = read_block(begin);
      double* const first = columns_[0];
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint32_t place = next[keys[i]]++;
        // There are too many streams for the hardware to foresee.
        __builtin_prefetch(first + place + 16, 1);
        first[place] = z[i];
        places[i] = place;
      }
      for (std::size_t j = 1; j < columns_.size(); ++j) {
        const double* from = j < dimension_ ? &z[j * kBlock] : weights + begin;
        double* to = columns_[j];
        for (std::size_t i = 0; i < count; ++i) {
          __builtin_prefetch(to + places[i] + 16, 1);
          to[places[i]] = from[i];
        }
      }
    }
  }

  // Each of these two adds a subtree and returns the place of its root.
  std::size_t split_keys(std::size_t first, std::size_t last) {
    const std::size_t begin = starts_[first];
    const std::size_t end = starts_[last];
    if (last - first == 1 || end - begin <= leaf_size()) return split_points(begin, end);
    const std::size_t middle = (first + last) / 2;
    if (starts_[middle] == begin) return split_keys(middle, last);
    if (starts_[middle] == end) return split_keys(first, middle);
    const std::size_t place = add_node(begin, end);
    split_keys(first, middle);
    join(place, split_keys(middle, last));
    return place;
  }

  std::size_t split_points(std::size_t begin, std::size_t end) {
    const std::size_t place = add_node(begin, end);
    const std::size_t axis = measure(place, begin, end);
    const double lower = node(place)[kCorners + axis];
    const double width = node(place)[kCorners + dimension_ + axis] - lower;
    const bool is_cell = layout_ == Layout::kSeries && width <= cell_width(dimension_) * 1.001;
    const bool has_strips = layout_ == Layout::kStrips && end - begin <= leaf_size();
    if (has_strips || (is_cell && end - begin >= least_cell_count(dimension_))) {
      node(place)[kSeries] = static_cast<double>(cells_.size() * summary_size());
      cells_.push_back(place);
    } else if (layout_ != Layout::kFlat && end - begin > leaf_size() && width > 0) {
      team_.poll();
      const std::size_t middle = partition(begin, end, axis, lower);
      split_points(begin, middle);
      join(place, split_points(middle, end));
      return place;
    }
    const double* weights = index_.points.weights;
    node(place)[kWeight] = weights == nullptr
                               ? static_cast<double>(end - begin)
                               : std::accumulate(weights + begin, weights + end, 0.0);
    return place;
  }

  // Sets the node's box, and returns its longest axis.
  std::size_t measure(std::size_t place, std::size_t begin, std::size_t end) {
    double* lower = node(place) + kCorners;
    double* upper = lower + dimension_;
    std::size_t axis = 0;
    for (std::size_t j = 0; j < dimension_; ++j) {
      simd::kernels().kde.range(columns_[j] + begin, end - begin, lower + j, upper + j);
      if (!std::isfinite(upper[j] - lower[j])) {
        fail("`bandwidth` is too small for the range of `x`: their ratio is past 1e308.");
      }
      if (upper[j] - lower[j] > upper[axis] - lower[axis]) axis = j;
    }
    return axis;
  }

  // Splits near the median, leaving neither side empty. `lower` is the least value on the axis.
  std::size_t partition(std::size_t begin, std::size_t end, std::size_t axis, double lower) {
    const double* values = columns_[axis];
    std::array<double, 15> sample{};
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = values[begin + (2 * i + 1) * (end - begin) / (2 * sample.size())];
    }
    std::nth_element(sample.begin(), sample.begin() + 7, sample.end());
    const double pivot = std::max(sample[7], std::nextafter(lower, HUGE_VAL));
    std::size_t middle = begin;
    // Swapping every row, moved or not, costs less than the mispredicted branch would.
    for (std::size_t i = begin; i < end; ++i) {
      const bool below = values[i] < pivot;
      for (double* column : columns_) std::swap(column[i], column[middle]);
      middle += static_cast<std::size_t>(below);
    }
    return middle;
  }

  std::size_t add_node(std::size_t begin, std::size_t end) {
    const std::size_t place = tree_.nodes.size() / node_size(dimension_);
    tree_.nodes.resize(tree_.nodes.size() + node_size(dimension_));
    node(place)[kBegin] = static_cast<double>(begin);
    node(place)[kEnd] = static_cast<double>(end);
    node(place)[kSeries] = -1;
    return place;
  }

  void join(std::size_t place, std::size_t second_place) {
    double* parent = node(place);
    const double* first = node(place + 1);
    const double* second = node(second_place);
    parent[kSecondChild] = static_cast<double>(second_place);
    parent[kWeight] = first[kWeight] + second[kWeight];
    for (std::size_t j = kCorners; j < kCorners + dimension_; ++j) {
      parent[j] = std::min(first[j], second[j]);
      parent[j + dimension_] = std::max(first[j + dimension_], second[j + dimension_]);
    }
  }

  double* node(std::size_t place) { return &tree_.nodes[place * node_size(dimension_)]; }
  std::size_t leaf_size() const {
    if (layout_ == Layout::kStrips) return kMostStripPoints;
    return dimension_ <= 2 ? 160 : 320;
  }
  std::size_t summary_size() const {
    return layout_ == Layout::kStrips ? strip_boxes_size(dimension_) : series_size(dimension_);
  }

  std::size_t rows_;
  std::size_t dimension_;
  Layout layout_;
  Team& team_;
  Index index_;
  std::vector<double*> columns_;  // The coordinates, then any weights.
  std::vector<std::uint32_t> starts_;
  std::vector<std::size_t> cells_;
  Tree tree_;
};

}  // namespace

Tree build_index(const MatrixView& x, const double* weights, const Whitening& whitening,
                 Layout layout, double* points, double* sorted_weights, Team& team) {
  return Builder(x, layout, points, sorted_weights, team).build(x, weights, whitening);
}

}  // namespace discern::kde
