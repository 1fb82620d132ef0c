#pragma once

#include <stdexcept>
#include <string>

// Rcpp gives an R condition the name of the C++ type that was thrown. This name, outside any
// namespace, makes the core's errors inherit from `discern_error` as those raised in R do.
struct discern_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace discern {

[[noreturn]] inline void fail(const std::string& message) { throw discern_error(message); }

[[noreturn]] inline void fail_damaged(const std::string& part) {
  fail("This fit is damaged: its `" + part + "` is not as it was made. Fit it again.");
}

// Guards a shape or an index taken from a stored fit, before the core reads through it.
inline void require_intact(bool intact, const char* part) {
  if (!intact) fail_damaged(part);
}

}  // namespace discern
