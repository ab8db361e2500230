// A byte for each feature of wide rows, from which follow intervals for the sums of a pair.
//
// All rows share one step, so the distance between two codes differs from that between their rows
// by at most the two rows' errors. The gap of the rows and each one's own sum then give the others:
//
//   Σxy = (Σx² + Σy² - Σ(x - y)²) / 2        Σmin(x, y)     = (Σx + Σy - Σ|x - y|) / 2
//                                            Σmax(x - y, 0) = (Σx - Σy + Σ|x - y|) / 2
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "engine/bounds.hpp"
#include "engine/cells.hpp"
#include "engine/rowwise.hpp"
#include "kernels/engine/codes.hpp"

namespace rs {

// The gap that bounds all of the plan's folds, if there is one.
std::optional<CodedGap> coded_gap(const Plan& plan);

// What is known of some rows beside their codes. All of it allows for rounding.
template <class T>
struct CodedFacts {
  explicit CodedFacts(Index rows) : terms(rows), errors(rows), own(2, rows) {}

  Buffer<std::int32_t> terms;
  // The most that each row is from its code.
  Buffer<float> errors;
  // The least and the greatest that its Σx or its Σx² can be.
  Columns<T> own;
};

// Families of base rows, each of which may be a single row. All arrays hold whole vectors.
template <class T>
struct Families {
  Index count;
  // The range of their distances from a query, in steps, and of their own sums.
  const T *nearest, *furthest, *own_least, *own_greatest;
};

template <class T>
class Codes {
 public:
  Codes(const Plan& plan, const Operands<T>& rows, const Columns<T>& totals, bool tries_cells,
        Runner& runner);

  // Encodes rows to `out`, and notes their facts from `at` on. Returns whether any is negative.
  bool encode(Matrix<const T> rows, bool are_queries, std::uint64_t* out,
              const CodedFacts<T>& noted, Index at) const;

  // Encodes and packs `count` base rows: those listed, of which -1 is none, or else from `first`
  // on.
  bool encode_and_pack(const Operands<T>& rows, int operand, const std::int32_t* listed,
                       Index first, Index count, std::uint64_t* out, const CodedFacts<T>& noted,
                       Index at) const;

  float distance(std::int32_t gap_of_codes) const {
    const auto sum = static_cast<float>(gap_of_codes);
    return gap == CodedGap::squared ? std::sqrt(sum) : sum;
  }

  // Codes and facts are kept by place, which without cells is the row.
  std::int32_t row_at(Index place) const { return cells.size() ? cells.order[place] : place; }

  CodedRows packed(Index first, Index count) const {
    return {
        {&panels_[first * words], count, words, words}, &facts.terms[first], &facts.errors[first]};
  }

  // Writes the two ends of each fold output, as the kernels would round it, for a query whose own
  // sum is `own`.
  void bound_folds(Interval<T> own, bool query_is_negative, const Families<T>& families,
                   const Columns<T>& ends) const;

  const CodedGap gap;
  // An encoded row has `words` words, and room for `stride`.
  const Index features, words, stride;
  const int top = code_kernels().top_code(gap);
  // The greatest distance between two codes.
  const float span;
  const CodedFacts<T> facts;
  // A shell's two distances allow for its rows' errors.
  Cells cells;

  // The base rows in bands of like own sums, so that one distance tells much about a band's scores.
  // For each band, the two ends of the own sums and then of each total, and the greatest error.
  static constexpr Index kMostBands = 64;
  const Columns<T> band_ends;
  std::vector<float> band_errors;

 private:
  void choose_scale(const Operands<T>& rows);
  void form_bands(Index places, const Columns<T>& totals);

  const Plan& plan_;
  // The relative and the absolute rounding that any one sum of a pair may have, four times over.
  const T slack_, floor_;
  std::vector<T> lows_, scales_;
  T per_step_ = 1;
  bool is_negative_ = false;
  Buffer<std::uint64_t> panels_;
};

}  // namespace rs
