// Digests of the parts of a fit, by which R's check_fit() knows damage. They must be the same on
// every platform and in every release, since saved fits hold them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "bind.h"
#include "runtime/random.h"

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
