#pragma once

// The hot loops, as tables of function pointers. Each family declares its table in
// `<family>_kernels.h` and writes its loops once, in `<family>_body.h`; baseline.cpp, avx2.cpp
// and avx512.cpp compile every body for one instruction set each.

#include <cstddef>
#include <cstdint>

#include "simd/kde_kernels.h"
#include "simd/math_kernels.h"
#include "simd/mixture_kernels.h"
#include "simd/network_kernels.h"
#include "simd/pair_kernels.h"
#include "simd/regression_kernels.h"
#include "simd/tree_kernels.h"

// GCC on Windows misaligns AVX stack slots (bug 54412), and macOS enables AVX-512 state lazily.
#if defined(__x86_64__) && !defined(_WIN32)
#define DISCERN_AVX2
#if !defined(__APPLE__)
#define DISCERN_AVX512
#endif
#endif

// Functions between these two marks are compiled for the named instruction set. No library header
// may be included or used there: the linker could hand its wide copy to a baseline caller.
#define DISCERN_PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define DISCERN_TARGET_BEGIN(set) \
  DISCERN_PRAGMA(clang attribute push(__attribute__((target(set))), apply_to = function))
#define DISCERN_TARGET_END DISCERN_PRAGMA(clang attribute pop)
#else
#define DISCERN_TARGET_BEGIN(set) DISCERN_PRAGMA(GCC push_options) DISCERN_PRAGMA(GCC target(set))
#define DISCERN_TARGET_END DISCERN_PRAGMA(GCC pop_options)
#endif

// Unrolls a loop of fixed length in full, so that arrays of vectors stay in registers at -O2.
#define DISCERN_UNROLL DISCERN_PRAGMA(GCC unroll 32)
#define DISCERN_INLINE inline __attribute__((always_inline))

namespace discern::simd {

struct Kernels {
  const char* name;
  KdeKernels kde;
  PairKernels pairs;
  MathKernels math;
  MixtureKernels mixture;
  TreeKernels tree;
  NetworkKernels network;
  RegressionKernels regression;
};

// Chooses the widest instruction set that the CPU has and DISCERN_SIMD allows.
void select();

// The kernels of the last select().
const Kernels& kernels();

}  // namespace discern::simd
