#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace discern {

// Sorts fewer than 2^32 items by key(item), a double that is not NaN. They are dealt into buckets
// of equal width, which is several times as fast as comparing them, since no branch is
// mispredicted. A crowded bucket is dealt again, to a limited depth.
template <typename Item, typename Key>
void sort_by(Item* items, std::size_t count, const Key& key, int depth = 3) {
  constexpr std::size_t kFew = 24;
  const auto precedes = [&](const Item& a, const Item& b) { return key(a) < key(b); };
  if (std::is_sorted(items, items + count, precedes)) return;
  double low = key(items[0]);
  double high = low;
  for (std::size_t i = 1; i < count; ++i) {
    low = std::min(low, key(items[i]));
    high = std::max(high, key(items[i]));
  }
  const std::size_t buckets = std::min<std::size_t>(4 * count, 1U << 16U);
  const double scale = static_cast<double>(buckets - 1) / (high - low);
  if (count <= kFew || depth == 0 || !std::isnormal(scale)) {
    std::sort(items, items + count, precedes);
    return;
  }
  const auto bucket = [&](const Item& item) {
    return static_cast<std::uint32_t>((key(item) - low) * scale);
  };
  const std::vector<Item> dealt(items, items + count);
  std::vector<std::uint32_t> starts(buckets + 1);
  for (const Item& item : dealt) ++starts[bucket(item)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::size_t i = count; i-- > 0;) items[--starts[bucket(dealt[i])]] = dealt[i];
  for (std::size_t b = 0; b < buckets; ++b) {
    const std::size_t size = starts[b + 1] - starts[b];
    if (size > kFew) sort_by(items + starts[b], size, key, depth - 1);
  }
  for (std::size_t i = 1; i < count; ++i) {
    const Item item = items[i];
    std::size_t place = i;
    for (; place > 0 && key(item) < key(items[place - 1]); --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

inline void sort_numbers(std::vector<double>& numbers) {
  sort_by(numbers.data(), numbers.size(), [](double x) { return x; });
}

}  // namespace discern
