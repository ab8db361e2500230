// A prefix filter: the sparse rows that can reach a bar, found without walking long lists.
//
// It serves formulas over sums of the shared features, Σmin(x, y) or Σxy, and any totals. It
// filters by the first sum, and lets the others be as large as they can. An entry's mass is its
// value for Σmin, and its square for Σxy. Put all features in order, rarest first, and call a row's
// mass from some feature on its rest. If that feature is the first that two rows share, the sum is
// at most the lesser rest, or the root of the rests' product. So a pair that reaches the bar meets
// at a feature where both rests are still large, and the frequent features are never looked up.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "engine/bounds.hpp"
#include "engine/postings.hpp"
#include "engine/rowwise.hpp"

namespace rs {

// Of one row, or the most that any of several has.
struct Mass {
  double amount = 0;
  std::int32_t entries = 0;
  bool has_negatives = false, has_fractions = false;
};

// Rows in a few groups of about one mass, since bounds for each row would take too long.
template <class T>
struct MassGroups {
  static constexpr int kMost = 128;
  struct Group {
    // By fold.
    std::vector<Mass> masses;
    std::vector<Interval<T>> totals;
  };

  // `side` is a fold's left or right operand.
  MassGroups(const Plan& plan, const Operands<T>& rows, int FoldCall::* side,
             const Columns<T>& totals, Runner& runner);

  std::vector<Group> groups;
  std::vector<std::uint8_t> of_row;
};

// The postings again, each list with the largest rests first. They serve any bar.
template <class T>
struct Prefixes {
  struct Entry {
    // Each feature of the row sets one of these bits.
    std::uint64_t signature;
    std::int32_t row;
    // The rest as a share of the row's mass, rounded up.
    std::uint16_t share;
    std::uint8_t group;
  };

  static bool serve(const Plan& plan);
  Prefixes(const Plan& plan, const Operands<T>& operands, const Columns<T>& totals,
           const Postings<T>& own_postings, Runner& runner);

  const Postings<T>& postings;
  const MassGroups<T> masses;
  const Buffer<Entry> entries;
  // What the last filter left of its debt, so that many small searches learn as one large one does.
  mutable std::atomic<double> debt{0};
};

// The features of one row at a time, rarest first.
template <class T>
class RarestFirst {
 public:
  struct Feature {
    Index list;
    double mass, rest;
    // The feature's bit of a signature, and those of the whole rest.
    std::uint64_t bit, signature;
  };

  RarestFirst(const Plan& plan, const Postings<T>& postings);
  // Leaves out the features that no base row has.
  std::span<const Feature> operator()(SparseRow<T> row);

 private:
  bool squares_;
  const Postings<T>& postings_;
  std::vector<Index> keys_;
  std::vector<Feature> given_, sorted_;
};

// One thread's working state.
template <class T>
class PrefixFilter {
 public:
  PrefixFilter(const Plan& plan, T sign, const Prefixes<T>& base, const MassGroups<T>& queries);
  ~PrefixFilter() { base_.debt = std::max(-credit_, 0.0); }

  // Lists the base rows in [first, end) that may reach the bar with query number `row`. Returns
  // false where that, and merging with those rows, would not beat walking all the query's postings.
  bool find(Index row, SparseRow<T> query, T bar, Index first, Index end,
            std::vector<std::int32_t>& found);

 private:
  // What a pair needs at its first shared feature: the least rest of the query, and the least
  // share of the base row, which for Σxy is first multiplied by that rest.
  struct Need {
    double rest, share;
  };
  struct Needs {
    // They hold for this bar and any higher one.
    T bar = std::numeric_limits<T>::quiet_NaN();
    // By the base row's group, and the least of those. A rest of 0 rules out nothing.
    std::vector<Need> of_group;
    Need least;
  };
  using Features = std::span<const typename RarestFirst<T>::Feature>;

  Needs needs_of(const typename MassGroups<T>::Group& x, T bar);
  double walk(Features rest, double least_mass, const Needs& needs, Index first, Index end,
              std::vector<std::int32_t>& found);

  const Plan& plan_;
  bool squares_;
  const Prefixes<T>& base_;
  const MassGroups<T>& queries_;
  Bounds<T> bounds_;
  RarestFirst<T> rarest_first_;
  std::vector<Needs> needs_;
  std::vector<bool> seen_;
  // Nanoseconds that the filter may still lose.
  double credit_;
};

}  // namespace rs
