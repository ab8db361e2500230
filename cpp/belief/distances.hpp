// Distances between mass functions. Both metrics are quadratic forms in the gaps of the masses.
#pragma once

#include "belief/mass_function.hpp"
#include "kernels/belief/belief.hpp"

namespace rs::belief {

// out[i][j] is the distance of mass function i of `all` and number out.rows + j. If `all` has only
// out.rows of them, they are compared with one another.
void distances(SetMetric metric, MassFunctions all, Matrix<double> out, Runner& runner);

}  // namespace rs::belief
