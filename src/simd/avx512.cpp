#include "simd/kernels.h"

#ifdef DISCERN_AVX512
DISCERN_TARGET_BEGIN("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma")
namespace discern::simd::avx512 {
constexpr const char* kName = "avx512";
constexpr std::size_t kVectorBytes = 64;
constexpr std::size_t kRegisters = 32;
#include "simd/body.h"
}  // namespace discern::simd::avx512
DISCERN_TARGET_END
#endif
