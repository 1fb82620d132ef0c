#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "runtime/aligned.h"

namespace discern {

// Hints that an array is about to be filled. Faulting in fresh memory 4 kB at a time can cost as
// much as sorting into it does.
inline void prefer_huge_pages([[maybe_unused]] double* data, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(data);
  const std::size_t skipped = round_up(address, kHugePage) - address;
  const std::size_t bytes = size * sizeof(double);
  if (bytes < skipped + kHugePage) return;
  madvise(data + skipped / sizeof(double), (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
#endif
}

}  // namespace discern
