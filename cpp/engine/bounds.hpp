// The one way to skip work: what is the best that a whole family of pairs can score?
//
// Boxes, codes, prefixes and sizes each give intervals for the formula's leaves. Bounds turns those
// into a key, and a family whose key is below the sink's bar is never scored.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "base/buffer.hpp"
#include "engine/plan.hpp"
#include "kernels/engine/bounds.hpp"

namespace rs {

template <class T>
struct Interval {
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  T least = kInfinity, greatest = -kInfinity;

  void include(T value) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  bool empty() const { return least > greatest; }
};

// One thread's working state. The leaves' intervals must hold the sums as the kernels round them.
template <class T>
class Bounds {
 public:
  Bounds(const Program& program, T sign, Index longest_run);

  // The leaf has one interval for the whole run.
  void fix(int leaf, Interval<T> range) {
    T* const own = &memory_[2 * leaf * kVector];
    std::fill_n(own, kVector, range.least);
    std::fill_n(own + kVector, kVector, range.greatest);
    slots_[leaf] = {own, own + kVector, 0};
  }

  // The leaf has an interval for each family, readable up to a whole vector.
  void vary(int leaf, const T* least, const T* greatest) {
    slots_[leaf] = {const_cast<T*>(least), const_cast<T*>(greatest), 1};
  }

  // No pair of a family has a higher key, rounding included. It is infinite wherever a NaN or a
  // failure could arise. `out` needs room for whole vectors.
  void best_keys(Index count, T* out) {
    best_keys_(program_.instructions.data(), static_cast<int>(program_.instructions.size()),
               slots_.data(), count, sign_, out);
  }
  // The same when every leaf is fixed.
  T best_key() {
    T keys[kVector];
    best_keys(1, keys);
    return keys[0];
  }

  // The part of a leaf's finite `range` outside which no key reaches the bar; it may be empty. Its
  // ends are good to about 1/4,000 of its width. The other leaves must be fixed, and this one is
  // left fixed at `range`.
  Interval<T> useful(int leaf, Interval<T> range, T bar);

 private:
  // The widest vector of any instruction set.
  static constexpr Index kVector = 64 / sizeof(T);
  static constexpr Index kPieces = 48;

  const Program& program_;
  T sign_;
  decltype(BoundKernelsOf<T>::best_keys) best_keys_ = bound_kernels().of<T>().best_keys;
  std::vector<IntervalSlot<T>> slots_;
  Buffer<T> memory_;
};

}  // namespace rs
