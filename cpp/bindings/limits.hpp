// What a measure demands of the values in rows of floats.
#pragma once

#include "kernels/base/arrays.hpp"

namespace rs::bindings {

// Every value is finite and in [least, greatest], and each row is all zeros or has a value whose
// magnitude is `least_peak` or more.
struct Limits {
  double least, greatest, least_peak;

  bool admit(const Survey& found) const {
    return found.finite && found.least >= least && found.greatest <= greatest &&
           found.least_peak >= least_peak;
  }
};

}  // namespace rs::bindings
