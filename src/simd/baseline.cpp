#include "simd/kernels.h"

// SSE2 on x86, NEON on Arm.
namespace discern::simd::baseline {
constexpr const char* kName = "baseline";
constexpr std::size_t kVectorBytes = 16;
constexpr std::size_t kRegisters = 16;
#include "simd/body.h"
}  // namespace discern::simd::baseline
