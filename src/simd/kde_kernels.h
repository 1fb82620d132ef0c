#pragma once

#include <cstddef>
#include <cstdint>

namespace discern::simd {

// The loops below run past the end of a run of points, so every array that they are given holds
// this many more finite elements.
constexpr std::size_t kPointPadding = 32;
// Terms along each axis of a cell's power series.
constexpr std::size_t kSeriesTerms = 16;
// The most strips of kPointPadding points in a leaf whose strips have boxes of their own.
constexpr std::size_t kMostStrips = 24;
constexpr double kRoughError = 1e-8;

// Consecutive points of a column-major matrix.
struct PointRun {
  const double* coordinates;
  const double* weights;  // Null where every weight is 1.
  std::size_t stride;
  std::size_t dimension;
  std::size_t count;

  PointRun slice(std::size_t begin, std::size_t end) const {
    return {coordinates + begin, weights == nullptr ? nullptr : weights + begin, stride, dimension,
            end - begin};
  }
};

// The kernel as a function of r, the distance over the radius of its support.
enum class Profile {
  kGaussian,
  kEpanechnikov,  // 1 - r^2
  kBiweight,      // (1 - r^2)^2
  kTriangular,    // 1 - r
  kUniform,
};

struct KdeKernels {
  // For the strips of kPointPadding points whose bits are set, writes each point's squared distance
  // from `query`, and returns the least. Padding is set so far away that it adds nothing to a sum.
  double (*distances)(const PointRun& points, std::uint64_t strips, const double* query,
                      double* squares);
  // Lowers the squared distances so that exp(-square / 2) also counts the query's mirror images
  // along one axis, none of which is nearer to a point than the query is.
  void (*fold)(const double* axis, std::size_t count, double query, const double* images,
               std::size_t image_count, double* squares);
  // The sum of weight * exp((shift - square) / 2) over those strips.
  double (*gaussian_sum)(const double* squares, const double* weights, std::uint64_t strips,
                         double shift);
  // The same, to a relative error of kRoughError.
  double (*rough_gaussian_sum)(const double* squares, const double* weights, std::uint64_t strips,
                               double shift);
  // A bit for each of kMostStrips boxes that is within the squared distance `limit` of the query.
  // For each axis in turn, `boxes` holds all their lower ends and then all their upper ones.
  std::uint64_t (*near_strips)(const double* boxes, std::size_t dimension, const double* query,
                               double limit);
  // Writes the squared distances of at most 64 points from a box, and returns a bit for each that
  // is within its `limit`.
  std::uint64_t (*near_box)(const PointRun& points, const double* lower, const double* upper,
                            const double* limits, double* squares);
  // The sum of weight * profile, for a profile that is 0 past `radius`.
  double (*compact_sum)(const double* squares, const double* weights, std::size_t count,
                        Profile profile, double radius);
  // Sets `z` to (x - centre) * factor, or adds that to it. Needs no padding, nor does range().
  void (*affine)(const double* x, std::size_t count, double centre, double factor, bool add,
                 double* z);
  // Numbers the cells, of a row of `side` about 0, in which the values lie or to which they are
  // nearest.
  void (*cells)(const double* z, std::size_t count, double cells_per_unit, std::size_t side,
                std::int32_t* cells);
  void (*range)(const double* x, std::size_t count, double* lower, double* upper);
  // In two dimensions, adds the sum of weight * exp(-|d|^2 / 2) * d1^a * d2^b, for d = point -
  // centre, to moments[a * kSeriesTerms + b]. In one, where |d| is at most about 1 / 2, adds
  // the row a = 0 alone.
  void (*moments)(const PointRun& points, const double* centre, double* moments);
  // The polynomial at `t` whose coefficients are laid out as those moments.
  double (*series)(const double* coefficients, std::size_t dimension, const double* t);
};

}  // namespace discern::simd
