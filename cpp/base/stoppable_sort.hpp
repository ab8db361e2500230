// A sort that Ctrl-C can stop.
#pragma once

#include <algorithm>
#include <vector>

#include "base/parallel.hpp"

namespace rs {

template <class Item, class Less>
void stoppable_sort(std::vector<Item>& items, const Less& less, Runner& runner) {
  constexpr std::size_t kQuick = 1 << 18;
  if (items.size() < kQuick) return std::sort(items.begin(), items.end(), less);
  std::size_t comparisons = 0;
  std::sort(items.begin(), items.end(), [&](const Item& a, const Item& b) {
    if (++comparisons % kQuick == 0) runner.checkpoint();
    return less(a, b);
  });
}

}  // namespace rs
