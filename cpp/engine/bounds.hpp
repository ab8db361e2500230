// Interval arithmetic on a Program: what can a whole family of pairs score?
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "engine/plan.hpp"

namespace rs {

template <class T>
struct Interval {
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  T least = kInfinity, greatest = -kInfinity;

  void include(T value) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
};

// Bounds on the program's result, given bounds on its leaves in `slots`, which it extends and uses
// as working space. Rounding is monotone, so they hold for the rounded scores. They are infinite
// wherever a NaN or a failure could arise.
template <class T>
Interval<T> bound(const Program& program, std::vector<Interval<T>>& slots);

}  // namespace rs
