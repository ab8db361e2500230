// Float rows as a byte for each feature, and the gaps between such codes.
#pragma once

#include "kernels/base/arrays.hpp"

namespace rs {

// The sum that codes stand in for: Σ|x - y| or Σ(x - y)². A distance is the first, or the root of
// the second, in steps of the code.
enum class CodedGap { absolute, squared };

// Gaps of codes fit in 31 bits.
constexpr Index kMostCodedFeatures = 1 << 14;
// Base rows are packed so many at a time, and at most so many are selected from.
constexpr Index kCodeBlock = 32, kLongestCodeRun = 512;

// The code of feature k is (x - lows[k]) * scales[k], rounded and held from 0 to the top code.
template <class T>
struct Quantiser {
  CodedGap gap;
  const T *lows, *scales;
};

// Where to note what each row's code leaves out.
template <class T>
struct CodeNotes {
  // The row's own part of a gap of codes.
  std::int32_t* terms;
  // The distance from the row to its code, as computed.
  float* errors;
  // Σx and Σ|x| for absolute gaps, and Σx² twice for squared ones.
  T *sums, *magnitudes;
};

// Codes, by rows for queries and packed for base rows, with a term and a reach for each row.
struct CodedRows {
  Matrix<const std::uint64_t> words;
  const std::int32_t* terms;
  const float* reaches;
};

struct Candidate {
  std::int32_t column, gap;
};

template <class T>
struct CodeKernelsOf {
  // The rows of `out` need room for a multiple of 8 words. Returns whether any value is negative.
  bool (*encode)(Quantiser<T>, Matrix<const T> rows, bool are_queries, Matrix<std::uint64_t> out,
                 CodeNotes<T> notes);
};

struct CodeKernels : FloatKernels<CodeKernelsOf> {
  int vector_bytes;
  int (*top_code)(CodedGap);
  // kCodeBlock encoded rows, of an even number of words.
  void (*pack)(Matrix<const std::uint64_t> rows, std::uint64_t* out);
  // Appends to each query's row of `lists`, whose size is in `sizes`, the base rows whose codes are
  // no further from its own than their two reaches. Columns are counted from `first`. The rest of
  // the last block must have reaches of NaN.
  void (*select)(CodedGap, CodedRows queries, CodedRows base, Index first, Matrix<Candidate> lists,
                 Index* sizes);
};

RS_KERNEL_TABLE(CodeKernels, code_kernels)

}  // namespace rs
