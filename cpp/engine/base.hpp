// Rows prepared to be scored against: packed once, with their totals.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "base/lazy.hpp"
#include "base/panels.hpp"
#include "base/sink.hpp"
#include "engine/bit_columns.hpp"
#include "engine/bounds.hpp"
#include "engine/boxes.hpp"
#include "engine/codes.hpp"
#include "engine/plan.hpp"
#include "engine/postings.hpp"
#include "engine/prefixes.hpp"
#include "engine/rowwise.hpp"

namespace rs {

constexpr Index kAnyNumber = INT32_MAX;

// The plan and the operands are borrowed. Any number of searches may run at once.
template <class T>
struct Base {
  // Dense rows are packed at once for kAnyNumber of queries, and otherwise if a search needs it.
  Base(const Plan& base_plan, Operands<T> base_operands, Index most_queries, Runner& runner);

  void pack_dense_rows(Runner& runner) const;

  // Whether one pass over tiles of floats gives the scores in both directions.
  bool reversible() const {
    const auto is_dense = [&](const FoldCall& fold) { return operands.numbers(fold.right); };
    return (plan.symmetric || plan.mirror) && !operands.sparse() &&
           std::ranges::all_of(plan.folds, is_dense);
  }

  const Plan& plan;
  const Operands<T> operands;
  const Index rows;
  const Isa isa = active_isa();
  const Columns<T> totals;
  // How many queries have come. Rows are read in place until packing them would pay.
  mutable std::atomic<Index> queries_seen{0};

  // Dense rows: by operand for tiles, and for skipping.
  const std::vector<Lazy<Panels<T>>> panels;
  const Lazy<Boxes<T>> boxes;
  mutable BoxRecord box_record;
  const Lazy<Codes<T>> codes;
  // How many small searches scan before cells of codes are tried again.
  mutable std::atomic<int> code_pause{0};

  // Sparse rows, by operand.
  std::vector<std::optional<Postings<T>>> postings;
  // By fold output, each row's fold with an empty row, and the ranges of those and of
  // the totals over the rows that are not empty.
  const Columns<T> alone;
  std::vector<Interval<T>> alone_ranges, total_ranges;
  bool has_empty_rows = false;
  // Built once the searches that they could serve have cost far more than they do.
  const Lazy<Prefixes<T>> prefixes;
  mutable std::atomic<Index> nanoseconds_without_prefixes{0};

  // Bit rows, by operand for tiles, and in order of size for search_by_counts.
  const std::vector<Lazy<BitColumns>> bit_columns;
  const Lazy<BitsBySize<T>> bits_by_size;
};

template <class T>
struct Search {
  const Base<T>& base;
  const Operands<T>& queries;
  const Columns<T>& totals;
  Extent extent;
  Sink<T>& sink;
  Runner& runner;
  Sink<T>* reverse;
  bool packs_bits;

  // Whether the sink has, or may come to have, a bar. Of a triangle, only thresholds do.
  bool can_skip() const {
    return !sink.destination().data &&
           (extent != Extent::upper_triangle || sink.bar(0) > -Interval<T>::kInfinity);
  }
};

// Sends the score of each query with each base row to the sink, unless the sink cannot use it.
// `reverse` gets the scores from the base rows to the queries, and needs `base.reversible()`. It
// gets none at all where two searches that skip are sooner done than one that cannot.
template <class T>
void search(const Base<T>& base, const Operands<T>& queries, Extent extent, Sink<T>& sink,
            Runner& runner, Sink<T>* reverse = nullptr);

// The strategies among which `search` chooses.
template <class T>
void search_tiles(const Search<T>&);
template <class T>
void search_postings(const Search<T>&);
// Hands over to the tiles where codes do not apply or do not pay.
template <class T>
void search_codes(const Search<T>&);
// Hands over to `otherwise` where boxes do not apply, or turn out not to pay.
template <class T>
void search_boxes(const Search<T>&, void (*otherwise)(const Search<T>&));
// Returns false, having done nothing, where filtering would not pay.
template <class T>
bool search_by_counts(const Search<T>&);

}  // namespace rs
