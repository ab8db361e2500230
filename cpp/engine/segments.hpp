// Several bases searched as one table.
//
// Each base is searched in its own row numbers, through a sink that turns those into positions in
// the table and drops the rows that are not wanted. The bars are those of the one sink behind, so
// what an earlier segment has found lets a later one skip more.
#pragma once

#include <algorithm>
#include <variant>

#include "engine/base.hpp"
#include "engine/evaluator.hpp"

namespace rs {

// What the second cache holds with room to spare.
constexpr Index kBlockBytes = 256 << 10;

// Where rows stand in a table: at the listed positions, which ascend, or else from `first` on.
struct Placement {
  Index first = 0;
  const std::int32_t* listed = nullptr;

  Index operator[](Index row) const { return listed ? listed[row] : first + row; }
  Placement from(Index row) const { return {first + row, listed ? listed + row : nullptr}; }
  bool moves() const { return listed || first != 0; }
};

template <class T>
struct Segment {
  const Plan* plan;
  const Operands<T>* operands;
  // Null for rows that are prepared a block at a time, as they are searched.
  const Base<T>* base;
  Placement at{};
  // A flag for each row, or null if all are wanted.
  const std::uint8_t* wanted = nullptr;
};

template <class T>
class PlacedSink final : public Sink<T> {
 public:
  PlacedSink(Sink<T>& sink, Placement rows, const Segment<T>& columns)
      : Sink<T>(sink.sign < 0), sink_(sink), rows_(rows), columns_(columns) {}

  void take(Index row, Index first, const T* scores, Index count) override {
    if (stays_a_run()) return sink_.take(rows_[row], columns_.at[first], scores, count);
    pass_on(rows_[row], scores, count, [&](Index i) { return first + i; });
  }
  void take_listed(Index row, const std::int32_t* columns, const T* scores, Index count) override {
    pass_on(rows_[row], scores, count, [&](Index i) { return columns[i]; });
  }
  T bar(Index row) const override { return sink_.bar(rows_[row]); }
  bool wants(Index row, Index first, T key) override {
    return sink_.wants(rows_[row], columns_.at[first], key);
  }

  Matrix<T> destination() const override {
    const Matrix<T> whole = sink_.destination();
    if (!whole.data || rows_.moves() || !stays_a_run()) return {};
    return whole.block(0, columns_.at.first, whole.rows, columns_.operands->rows);
  }

 private:
  static constexpr Index kBatch = 256;

  bool stays_a_run() const { return !columns_.at.listed && !columns_.wanted; }

  template <class Column>
  void pass_on(Index row, const T* scores, Index count, Column column_of) {
    std::int32_t positions[kBatch];
    T kept[kBatch + Evaluator<T>::kVector];
    for (Index i = 0; i < count;) {
      const T bar = sink_.bar(row);
      // Without a bar, even NaN is of use.
      const bool has_bar = bar > -Interval<T>::kInfinity;
      Index size = 0;
      for (; i < count && size < kBatch; ++i) {
        if (has_bar && !(this->sign * scores[i] >= bar)) {
          i += first_at_least_(scores + i, count - i, this->sign, bar);
          if (i == count) break;
        }
        const Index column = column_of(i);
        positions[size] = static_cast<std::int32_t>(columns_.at[column]);
        kept[size] = scores[i];
        size += !columns_.wanted || columns_.wanted[column];
      }
      if (size > 0) sink_.take_listed(row, positions, kept, size);
    }
  }

  Sink<T>& sink_;
  const Placement rows_;
  const Segment<T> columns_;
  Index (*first_at_least_)(const T*, Index, T, T) = array_kernels().of<T>().first_at_least;
};

template <class T>
Index bytes_per_row(const Operands<T>& rows) {
  Index bytes = 1;
  const auto add = [&](const auto& operand) {
    if constexpr (requires { operand.data; }) bytes += operand.columns * sizeof *operand.data;
  };
  for (const auto& operand : rows.list) std::visit(add, operand);
  return bytes;
}

// A Base reads its rows once for their totals, and a search again. With one query that doubles the
// time, unless the rows are still in the cache.
template <class T>
bool is_better_in_blocks(const Operands<T>& rows, Index most_queries) {
  return most_queries == 1 && rows.rows > 1 && !rows.sparse() &&
         rows.rows * bytes_per_row(rows) > 16 * kBlockBytes;
}

// The queries are numbered by `rows` in the sink and in errors.
template <class T>
void search(const Segment<T>& segment, const Operands<T>& queries, Placement rows, Extent extent,
            Sink<T>& sink, Runner& runner) {
  if (segment.base) {
    PlacedSink<T> placed(sink, rows, segment);
    const bool is_in_place = !rows.moves() && !segment.at.moves() && !segment.wanted;
    try {
      return search<T>(*segment.base, queries, extent, is_in_place ? sink : placed, runner);
    } catch (const OutOfRange& error) {
      throw OutOfRange{rows[error.row], segment.at[error.column], error.failure};
    }
  }
  const Index count = segment.operands->rows, bytes = bytes_per_row(*segment.operands);
  const Index step = round_up(ceil_div(kBlockBytes, bytes), 64);
  runner.stage(0, 1);
  runner.parallel_for(ceil_div(count, step), 0.1 * count * bytes, [&](Index task, int) {
    const Index first = task * step;
    Operands<T> block{std::min(step, count - first), segment.operands->list};
    const auto cut = [&](auto& operand) {
      if constexpr (requires { operand.data; }) operand = operand.band(first, block.rows);
    };
    for (auto& operand : block.list) std::visit(cut, operand);
    Runner alone(1);
    const Base<T> base(*segment.plan, block, queries.rows, alone);
    const std::uint8_t* wanted = segment.wanted ? segment.wanted + first : nullptr;
    search<T>({segment.plan, &block, &base, segment.at.from(first), wanted}, queries, rows, extent,
              sink, alone);
  });
}

}  // namespace rs
