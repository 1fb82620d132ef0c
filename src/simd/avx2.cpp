#include "simd/kernels.h"

#ifdef DISCERN_AVX2
DISCERN_TARGET_BEGIN("avx2,fma")
namespace discern::simd::avx2 {
constexpr const char* kName = "avx2";
constexpr std::size_t kVectorBytes = 32;
constexpr std::size_t kRegisters = 16;
#include "simd/body.h"
}  // namespace discern::simd::avx2
DISCERN_TARGET_END
#endif
