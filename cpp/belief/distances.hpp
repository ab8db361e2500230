// Distances between mass functions. Both metrics are quadratic forms in the gaps of the masses.
#pragma once

#include "belief/focal.hpp"
#include "kernels/belief/belief.hpp"

namespace rs::belief {

// out[i][j] is the distance of left[i] and right[j]. Without `right`, `left` is taken twice.
void distances(SetMetric metric, const Sources& left, const Sources& right, Index regions,
               Matrix<double> out, Runner& runner);

// The same for probabilities, which `rows` lists for the left and then for the right, if any.
void probability_distances(Matrix<const double> rows, Matrix<double> out, Runner& runner);

}  // namespace rs::belief
