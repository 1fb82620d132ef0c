// Included inside the namespace of one instruction set, which defines kName, kVectorBytes and
// kRegisters.

#include "simd/vector.h"
// The families build on vector.h.
#include "simd/kde_body.h"
#include "simd/math_body.h"
#include "simd/mixture_body.h"
#include "simd/network_body.h"
#include "simd/pair_body.h"
#include "simd/regression_body.h"
#include "simd/tree_body.h"

extern const Kernels kKernels;
const Kernels kKernels = {
    kName,           kKdeKernels,  kPairKernels,    kMathKernels,
    kMixtureKernels, kTreeKernels, kNetworkKernels, kRegressionKernels,
};
