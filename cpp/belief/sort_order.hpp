// A stable argsort that takes linear time on keys that are spread fairly evenly.
#pragma once

#include <algorithm>

#include "base/views.hpp"

namespace rs {

// The keys are finite whole numbers. `starts` has room for count + 1 indices.
inline void sort_order(const double* keys, Index count, Index* order, Index* starts) {
  double least = keys[0], greatest = keys[0];
  for (Index i = 1; i < count; ++i) {
    least = std::min(least, keys[i]);
    greatest = std::max(greatest, keys[i]);
  }
  const double scale = (count - 0.5) / (greatest - least + 1);
  const auto bucket = [=](Index i) { return static_cast<Index>((keys[i] - least) * scale); };
  std::fill_n(starts, count + 1, 0);
  for (Index i = 0; i < count; ++i) ++starts[bucket(i)];
  Index fullest = 0;
  for (Index b = 0, end = 0; b <= count; ++b) {
    fullest = std::max(fullest, starts[b]);
    starts[b] = end += starts[b];
  }
  for (Index i = count; i-- > 0;) order[--starts[bucket(i)]] = i;

  // Crowded buckets are sorted on their own, and one pass of insertion sort does the rest.
  constexpr Index crowded = 32;
  for (Index b = 0; fullest > crowded && b < count; ++b) {
    if (starts[b + 1] - starts[b] <= crowded) continue;
    std::sort(order + starts[b], order + starts[b + 1], [keys](Index i, Index j) {
      return keys[i] < keys[j] || (keys[i] == keys[j] && i < j);
    });
  }
  for (Index i = 1; i < count; ++i) {
    const Index moving = order[i];
    Index to = i;
    for (; to > 0 && keys[order[to - 1]] > keys[moving]; --to) order[to] = order[to - 1];
    order[to] = moving;
  }
}

}  // namespace rs
