// Weighted local scores of cases.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

enum class Storage { int8, int16, int32, float32, float64 };

// How a score falls from 1 outside [low, high].
enum class Fall { step, ratio, linear };

// An integer cell is missing if it is its type's least value. Otherwise its value is cell + offset
// or, with a lookup, lookup[cell - least]. Floats and lookups mark a missing value with NaN.
struct CaseColumn {
  const void* cells;
  Storage storage;
  double offset;
  const double* lookup;
  Index lookup_size;
};

struct Criterion {
  CaseColumn column;
  Fall fall;
  double low, high;
  // A linear fall reaches 0 at the distance `scale`, give or take `noise`.
  double scale, noise;
  // A hard criterion removes the cases outside [least_kept, most_kept].
  bool hard;
  double least_kept, most_kept;
  // Negation scores 1 less the score, and keeps the other cases. A missing value fails either way.
  bool negated;
  double weight;
};

struct CaseQuery {
  const Criterion* criteria;
  Index size;
  bool skip_missing;
};

constexpr Index kCaseBlock = 1024;
constexpr double kRemoved = -1;

struct CaseKernels {
  // Gives at most kCaseBlock cases from `first` on a key to be ranked by, or kRemoved. `keys` has
  // room for a whole block. Returns false, and no keys, if none can reach `bar`.
  bool (*rank)(const CaseQuery& query, Index first, Index count, double bar, double* keys);
  // The score of one case, summed in extended precision. `locals` gets a score per criterion.
  double (*explain)(const CaseQuery& query, Index row, double* locals);
};

RS_KERNEL_TABLE(CaseKernels, case_kernels)

}  // namespace rs
