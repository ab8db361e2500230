// The best links that join all the rows of a table, found without their matrix.
#pragma once

#include <vector>

#include "engine/base.hpp"

namespace rs {

template <class T>
struct Link {
  std::int32_t row, column;
  T key;
};

// A spanning forest with the greatest keys, by a symmetric plan. It is one tree unless pairs that
// score NaN, or infinitely badly, cut the rows apart.
template <class T>
std::vector<Link<T>> best_spanning_forest(const Base<T>& base, Runner& runner);

}  // namespace rs
