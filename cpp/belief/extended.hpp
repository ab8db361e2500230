// Masses far below the range of a double, any of which may yet come to be all that survives.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/views.hpp"

namespace rs::belief {

// The product of two doubles above the floor cannot underflow.
constexpr int kFloorBits = 500;
constexpr double kFloor = 0x1p-500;
// Combining a mass function with itself doubles its depths, so they stop here, short of overflow.
constexpr Index kMostDepth = (Index{1} << 53) / kFloorBits - 4;

// The number mantissa * kFloor^depth. Unless it is 0, the mantissa is at least kFloor, and below 1
// at any depth but 0.
struct Extended {
  double mantissa;
  Index depth;

  Extended(double value = 0, Index at = 0) : mantissa(value), depth(value > 0 ? at : 0) {
    for (; mantissa < kFloor && mantissa > 0; ++depth) mantissa /= kFloor;
    if (depth == 0) return;
    for (; mantissa >= 1 && depth > 0; --depth) mantissa *= kFloor;
    depth = std::min(depth, kMostDepth);
  }

  explicit operator bool() const { return mantissa > 0; }
  explicit operator double() const {
    if (depth == 0) return mantissa;
    return depth > 2 ? 0 : mantissa * (depth == 1 ? kFloor : kFloor * kFloor);
  }

  friend Extended operator*(Extended a, Extended b) {
    return {a.mantissa * b.mantissa, a.depth + b.depth};
  }
  // For a part `a` of a whole `b`.
  friend Extended operator/(Extended a, Extended b) {
    return {a.mantissa / b.mantissa, a.depth - b.depth};
  }
  friend Extended operator+(Extended a, Extended b) {
    if (a.depth == b.depth) return {a.mantissa + b.mantissa, a.depth};
    if (!a || (b && b.depth < a.depth)) std::swap(a, b);
    return b.depth == a.depth + 1 ? Extended(a.mantissa + b.mantissa * kFloor, a.depth) : a;
  }
  Extended& operator+=(Extended other) { return *this = *this + other; }
};

}  // namespace rs::belief
