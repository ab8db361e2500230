// Ratings as distributions over the levels, for the evidential recommender.
#pragma once

#include <array>

#include "kernels/recommend/recommend.hpp"
#include "recommend/neighbors.hpp"

namespace rs::recommend {

// Item or user neighbours. Their weights are factor * similarity ^ exponent.
struct Witnesses {
  NeighborsOf<const std::int32_t, const float> neighbors;
  const double* residuals;
  double factor;
};

// A neighbour's reliability is weight / (weight + doubt).
struct Trust {
  double exponent, doubt;
};

// A row a query, strongest source first. `sources` numbers the neighbours of both sides in turn.
// Absent sources come last, with reliability 0 and a flat distribution.
struct Testimony {
  Matrix<double> soft_ratings, reliabilities;
  Matrix<std::int32_t> sources;
};

// Each neighbour says that the rating lies around the query's baseline plus its own residual.
void testify(const std::array<Witnesses, 2>& sides, const double* baselines, const double* widths,
             Matrix<const double> habits, Bell bell, Trust trust, Testimony out, Runner& runner);

// Row i of `out` sums the bells around centres[starts[i]] to centres[starts[i + 1] - 1].
void sum_bells(const Index* starts, const double* centres, const double* widths,
               Matrix<const double> habits, Bell bell, Matrix<double> out, Runner& runner);

}  // namespace rs::recommend
