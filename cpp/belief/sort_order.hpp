// A stable argsort that takes linear time on keys that are spread fairly evenly.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/crew.hpp"

namespace rs {

// The keys are finite whole numbers. `starts` has room for count indices.
inline void sort_order(const double* keys, Index count, Index* order, Index* starts) {
  double least = keys[0], greatest = keys[0];
  for (Index i = 1; i < count; ++i) {
    least = std::min(least, keys[i]);
    greatest = std::max(greatest, keys[i]);
  }
  const double scale = (count - 0.5) / (greatest - least + 1);
  const auto bucket = [=](Index i) { return static_cast<Index>((keys[i] - least) * scale); };
  std::fill_n(starts, count, 0);
  for (Index i = 0; i < count; ++i) ++starts[bucket(i)];
  Index fullest = 0;
  for (Index b = 0, end = 0; b < count; ++b) {
    fullest = std::max(fullest, starts[b]);
    starts[b] = end += starts[b];
  }
  for (Index i = count; i-- > 0;) order[--starts[bucket(i)]] = i;

  // Crowded buckets are sorted on their own, and one pass of insertion sort does the rest.
  constexpr Index crowded = 32;
  for (Index b = 0; fullest > crowded && b < count; ++b) {
    const Index end = b + 1 < count ? starts[b + 1] : count;
    if (end - starts[b] <= crowded) continue;
    std::sort(order + starts[b], order + end, [keys](Index i, Index j) {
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

// The same for many keys, which it overwrites: they are dealt into ranges of values that fit a
// cache, and the crew sorts those. `spare` has room for 2 count doubles.
inline void sort_order(double* keys, Index count, Index* order, double* spare, Crew& crew) {
  constexpr Index parts = 32, ranges = 512;
  const auto part_of_keys = [=](Index part) {
    return std::pair(count * part / parts, count * (part + 1) / parts);
  };
  double lows[parts], highs[parts];
  crew.share(parts, [&](Index part) {
    const auto [begin, end] = part_of_keys(part);
    double low = keys[begin], high = low;
    for (Index i = begin; i < end; ++i) low = lesser(low, keys[i]), high = greater(high, keys[i]);
    lows[part] = low, highs[part] = high;
  });
  const double least = std::ranges::min(lows);
  const double scale = (ranges - 0.5) / (std::ranges::max(highs) - least + 1);
  const auto range_of = [=](Index i) { return static_cast<Index>((keys[i] - least) * scale); };

  // First how many keys each part has in each range, and then where its next one goes.
  std::vector<Index> places(parts * ranges), starts(ranges + 1);
  crew.share(parts, [&](Index part) {
    const auto [begin, end] = part_of_keys(part);
    for (Index i = begin; i < end; ++i) ++places[part * ranges + range_of(i)];
  });
  for (Index range = 0, next = 0; range < ranges; starts[++range] = next) {
    for (Index part = 0; part < parts; ++part) {
      next += std::exchange(places[part * ranges + range], next);
    }
  }
  double* dealt_keys = spare;
  Index* dealt_indices = reinterpret_cast<Index*>(spare + count);
  crew.share(parts, [&](Index part) {
    const auto [begin, end] = part_of_keys(part);
    for (Index i = begin; i < end; ++i) {
      const Index to = places[part * ranges + range_of(i)]++;
      dealt_keys[to] = keys[i], dealt_indices[to] = i;
    }
  });
  crew.share(ranges, [&](Index range) {
    const Index first = starts[range], size = starts[range + 1] - first;
    if (size == 0) return;
    sort_order(dealt_keys + first, size, order + first, reinterpret_cast<Index*>(keys) + first);
    for (Index i = first; i < first + size; ++i) order[i] = dealt_indices[first + order[i]];
  });
}

}  // namespace rs
