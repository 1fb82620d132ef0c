#include <string>
#include <vector>

#include "bind.h"
#include "runtime/random.h"
#include "simd/kernels.h"

discern::Team discern::start(const Rcpp::List& job) {
  simd::select();
  const Rcpp::Function progress = job["progress"];
  return {Rcpp::as<std::size_t>(job["threads"]), [progress](double fraction) {
            // Rcpp::checkUserInterrupt() would turn setTimeLimit()'s error into an interrupt.
            Rcpp::unwindProtect([] {
              R_CheckUserInterrupt();
              return R_NilValue;
            });
            progress(fraction);
          }};
}

// [[Rcpp::export(rng = false)]]
std::string core_simd() {
  discern::simd::select();
  return discern::simd::kernels().name;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_normal_draws(double count, double seed, const Rcpp::List& job) {
  Rcpp::NumericVector draws(Rcpp::no_init(static_cast<R_xlen_t>(count)));
  double* out = draws.begin();
  discern::start(job).for_blocks(
      draws.size(), 1 << 16, [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
        discern::Random random(discern::as_seed(seed), "normal draws", begin);
        for (std::size_t i = begin; i < end; ++i) out[i] = random.normal();
      });
  return draws;
}

// The vectorised exp() and log() in both precisions, for the tests to hold against R's.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_elementary(std::vector<double> x, bool logarithm, bool single) {
  discern::simd::select();
  const discern::simd::MathKernels& math = discern::simd::kernels().math;
  if (!single) {
    (logarithm ? math.log : math.exp)(x.data(), x.size());
    return x;
  }
  std::vector<float> floats(x.begin(), x.end());
  (logarithm ? math.log_float : math.exp_float)(floats.data(), floats.size());
  return {floats.begin(), floats.end()};
}

discern::RowList discern::as_rows(const Rcpp::RObject& rows, const MatrixView& x) {
  require_intact(TYPEOF(rows) == INTSXP, "rows");
  const RowList list{INTEGER_RO(rows), static_cast<std::size_t>(Rf_xlength(rows))};
  for (std::size_t i = 0; i < list.count; ++i) {
    require_intact(list.numbers[i] >= 1 && list[i] < x.rows, "rows");
  }
  return list;
}
