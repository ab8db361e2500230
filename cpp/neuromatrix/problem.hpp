// A table of levels prepared for the kernels, and the steps that every method takes on it.
#pragma once

#include <vector>

#include "base/parallel.hpp"
#include "kernels/neuromatrix/neuromatrix.hpp"

namespace rs::neuromatrix {

constexpr Level kMissing = 255;

// Rows of n levels, padded to whole cache lines.
class Rows {
 public:
  Rows(Index count, Index n, Level fill = 0);

  Index count() const { return count_; }
  Level* operator[](Index row) { return view()[row]; }
  const Level* operator[](Index row) const { return view()[row]; }
  Matrix<Level> view() { return {reinterpret_cast<Level*>(lines_.data()), count_, n_, stride_}; }
  Matrix<const Level> view() const {
    return {reinterpret_cast<const Level*>(lines_.data()), count_, n_, stride_};
  }
  void append(const Level* row);

 private:
  struct alignas(64) Line {
    Level levels[64];
  };
  Index count_, n_, stride_;
  std::vector<Line> lines_;
};

class Problem {
 public:
  // `table` is square. A pair is kMissing on both sides or on neither, and the diagonal never is.
  // Without `overshoot`, no fit may exceed either cell of its pair.
  Problem(Runner& runner, Matrix<const Level> table, int levels, bool overshoot);

  Index size() const { return low_.count(); }
  bool overshoot() const { return overshoot_; }
  Spans spans() const { return {low_.view(), high_.view(), diagonal_.data(), levels_}; }
  // Writes the vector that fits an object's own row.
  void copy_row(Index object, Level* vector) const;

  // The loss less `floor()`; see NeuromatrixKernels::misfit.
  Index misfit(Runner& runner, Fit fit, Index* shortfall = nullptr, Level* product = nullptr) const;
  // What asymmetry costs any fit.
  Index floor() const { return floor_; }
  // Rough nanoseconds that the kernels take for one object and one vector.
  double misfit_cost() const { return 3 + 0.01 * size(); }
  double sweep_cost() const { return 10 + levels_ + 0.015 * size() * lesser(levels_, 20); }

 private:
  Rows low_, high_;
  std::vector<Level> diagonal_;
  int levels_;
  bool overshoot_;
  Index floor_ = 0;
};

// Calls body(begin, end) over `count` objects of that cost each, listening for Ctrl-C in between.
template <class Body>
void in_stretches(Runner& runner, Index count, double nanoseconds_each, const Body& body) {
  const auto stretch = static_cast<Index>(1e6 / nanoseconds_each) + 1;
  for (Index begin = 0; begin < count; begin += stretch) {
    if (begin) runner.checkpoint();
    body(begin, lesser(count, begin + stretch));
  }
}

struct Ranking {
  std::vector<Index> order, losses;
};

// The first `count` vectors in the greedy order, and the loss that each leaves. Ties go to the
// lower index.
Ranking rank_vectors(Runner& runner, const Problem& problem, Rows& vectors, Index count);

}  // namespace rs::neuromatrix
