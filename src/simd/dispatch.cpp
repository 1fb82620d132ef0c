#include <atomic>
#include <cstdlib>
#include <string>
#include <string_view>

#include "runtime/error.h"
#include "simd/kernels.h"

namespace discern::simd {

namespace baseline {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

namespace {

std::atomic<const Kernels*> selected{&baseline::kKernels};

const Kernels& widest([[maybe_unused]] std::string_view cap) {
#ifdef DISCERN_AVX512
  if (cap == "avx512" && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    return avx512::kKernels;
  }
#endif
#ifdef DISCERN_AVX2
  if (cap != "baseline" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return avx2::kKernels;
  }
#endif
  return baseline::kKernels;
}

}  // namespace

void select() {
  const char* setting = std::getenv("DISCERN_SIMD");
  const std::string_view cap = setting == nullptr || *setting == '\0' ? "avx512" : setting;
  if (cap != "baseline" && cap != "avx2" && cap != "avx512") {
    fail(R"(`DISCERN_SIMD` must be "baseline", "avx2" or "avx512", not ")" + std::string(cap) +
         "\".");
  }
  selected = &widest(cap);
}

const Kernels& kernels() { return *selected; }

}  // namespace discern::simd
