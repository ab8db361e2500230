// Union-find that any number of threads may use at once.
#pragma once

#include <atomic>
#include <vector>

#include "base/views.hpp"

namespace rs {

// A parent is never greater than its child, so a set's root is its lowest member.
class DisjointSets {
 public:
  explicit DisjointSets(Index count) : parents_(count) {
    for (Index i = 0; i < count; ++i) parents_[i].store(static_cast<std::int32_t>(i), kRelaxed);
  }

  std::int32_t root(std::int32_t member) {
    for (;;) {
      const std::int32_t parent = parents_[member].load(kRelaxed),
                         next = parents_[parent].load(kRelaxed);
      if (next == parent) return parent;
      parents_[member].store(next, kRelaxed);
      member = next;
    }
  }

  // Whether the two were apart.
  bool join(std::int32_t a, std::int32_t b) {
    while ((a = root(a)) != (b = root(b))) {
      std::int32_t higher = greater(a, b);
      if (parents_[higher].compare_exchange_weak(higher, lesser(a, b), kRelaxed)) return true;
    }
    return false;
  }

  // Numbers the sets from 0, in order of first appearance. No thread may be joining.
  void number(Index* numbers) const {
    for (Index i = 0, next = 0; i < static_cast<Index>(parents_.size()); ++i) {
      const Index parent = parents_[i].load(kRelaxed);
      numbers[i] = parent == i ? next++ : numbers[parent];
    }
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  std::vector<std::atomic<std::int32_t>> parents_;
};

}  // namespace rs
