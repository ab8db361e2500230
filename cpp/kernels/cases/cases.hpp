// Weighted local scores of a block of cases.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

enum class Storage { int8, int16, int32, float32, float64 };

// How a score falls from 1 outside [low, high]. In the order of the constants in cases/_rules.py.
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
  double low, high, scale, weight;
  // A hard criterion removes the cases outside [least_kept, most_kept].
  bool hard;
  double least_kept, most_kept;
};

struct CaseQuery {
  const Criterion* criteria;
  Index size;
  bool skip_missing;
};

constexpr Index kCaseBlock = 1024;
constexpr double kRemoved = -1;

// Both score at most kCaseBlock cases from `first` on, into arrays with room for a whole block.
struct CaseKernels {
  // Scores rounded to 40 bits, so that the order of a sum's terms does not break a tie, or
  // kRemoved. Returns the greatest.
  double (*rank)(const CaseQuery& query, Index first, Index count, double* keys);
  // Scores as they are, and a block of local scores per criterion.
  void (*explain)(const CaseQuery& query, Index count, double* scores, double* locals);
};

RS_KERNEL_TABLE(CaseKernels, case_kernels)

}  // namespace rs
