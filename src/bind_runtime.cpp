#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "bind.h"
#include "runtime/random.h"
#include "simd/kernels.h"

discern::Team discern::start(const Rcpp::List& job) {
  simd::select();
  const Rcpp::Function progress = job["progress"];
  return {Rcpp::as<std::size_t>(job["threads"]), [progress](double fraction) {
            Rcpp::checkUserInterrupt();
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

namespace {

// Of a longer vector this many values are read, so that a check costs little however large the fit.
constexpr R_xlen_t kMostValues = 256;
// Lists that a user's classifier returns could be deep enough to exhaust the stack.
constexpr int kMostDepth = 32;

class Digest {
 public:
  // `part` is any R object. Of functions, environments and the like, only the type counts.
  void add_part(SEXP part, int depth = 0) {
    add(TYPEOF(part));
    switch (TYPEOF(part)) {
      case LGLSXP:
        return add_vector(part, LOGICAL_RO(part));
      case INTSXP:
        return add_vector(part, INTEGER_RO(part));
      case RAWSXP:
        return add_vector(part, RAW_RO(part));
      case REALSXP:
        return add_vector(part, REAL_RO(part));
      case STRSXP:
        return add_vector(part, STRING_PTR_RO(part));
      case VECSXP:
        return add_list(part, depth);
      default:
        return;
    }
  }

  int value() const { return static_cast<int>(discern::mix_bits(state_) >> 33U); }

 private:
  void mix(std::uint64_t word) { state_ = (state_ + word) * 0x9e3779b97f4a7c15ULL; }

  void add(int value) { mix(static_cast<std::uint32_t>(value)); }

  // Rounded to 24 bits, so that a fit survives being saved as text.
  void add(double value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    mix(std::isnan(value) ? 1 : value == 0 ? 0 : (bits + (1U << 27U)) >> 28U);
  }

  // Text beyond ASCII is left out, since R may translate it when it reads a file.
  void add(SEXP string) {
    std::uint64_t word = string == NA_STRING ? 1 : 0;
    for (const char* next = CHAR(string); *next != 0; ++next) {
      const unsigned char byte = *next;
      if (byte > 127) return mix(0);
      word = 131 * word + byte;
    }
    mix(word);
  }

  template <typename T>
  void add_vector(SEXP vector, const T* values) {
    const R_xlen_t size = XLENGTH(vector);
    mix(size);
    if (size == 0) return;
    const R_xlen_t stride = size <= kMostValues ? 1 : size / kMostValues + 1;
    for (R_xlen_t i = 0; i < size - 1; i += stride) add(values[i]);
    add(values[size - 1]);
    if (size == 1) return;
    add_part(Rf_getAttrib(vector, R_DimSymbol));
    add_part(Rf_getAttrib(vector, R_NamesSymbol));
  }

  void add_list(SEXP list, int depth) {
    const R_xlen_t size = XLENGTH(list);
    mix(size);
    if (depth == kMostDepth) return;
    add_part(Rf_getAttrib(list, R_NamesSymbol));
    for (R_xlen_t i = 0; i < size; ++i) add_part(VECTOR_ELT(list, i), depth + 1);
  }

  std::uint64_t state_ = 0;
};

int digest_of(SEXP part) {
  Digest digest;
  digest.add_part(part);
  return digest.value();
}

// The element with the given name, or NULL. R keeps one copy of each string.
SEXP element(SEXP list, SEXP name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); ++i) {
    if (STRING_ELT(names, i) == name) return VECTOR_ELT(list, i);
  }
  return R_NilValue;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_digests(const Rcpp::List& parts) {
  Rcpp::IntegerVector digests(parts.size());
  for (R_xlen_t i = 0; i < parts.size(); ++i) digests[i] = digest_of(parts[i]);
  digests.names() = parts.names();
  return digests;
}

// [[Rcpp::export(rng = false)]]
void core_check_digests(const Rcpp::List& fit, const Rcpp::RObject& digests) {
  SEXP names = Rf_getAttrib(digests, R_NamesSymbol);
  discern::require_intact(TYPEOF(digests) == INTSXP && Rf_xlength(names) > 0, "digests");
  for (R_xlen_t i = 0; i < Rf_xlength(names); ++i) {
    SEXP name = STRING_ELT(names, i);
    discern::require_intact(digest_of(element(fit, name)) == INTEGER_ELT(digests, i), CHAR(name));
  }
}
