// Floats as small whole numbers in the same order. A maximum of minima only picks among its inputs,
// so it can be found on their ranks, of which a vector holds two to eight times as many.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "base/parallel.hpp"

namespace rs::relations {

// The cells of one or more arrays, which are ranked together and numbered one after the other.
template <class T>
using Parts = std::vector<std::span<const T>>;

// Ranks by hashing, for floats that have at most 65,536 distinct values.
template <class T>
class FewValues {
 public:
  FewValues(Parts<T> parts, Index most);

  // The distinct values in rising order, or none as soon as they prove more than `most`.
  std::vector<T> collect(Runner& runner);
  // Each cell's position among the collected values.
  void rank(Runner& runner, std::uint16_t* ranks) const;

 private:
  Parts<T> parts_;
  Index most_;
  std::vector<std::atomic<std::uint64_t>> keys_;
  std::vector<std::uint16_t> ranks_;
};

// Ranks by sorting, for fewer than 2³² cells: sorted[ranks[cell]] is the cell's value.
template <class T>
void rank_by_sorting(Runner& runner, const Parts<T>& parts, T* sorted, std::uint32_t* ranks);

}  // namespace rs::relations
