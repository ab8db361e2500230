// Narrow rows are never copied whole. Bytes have kernels of their own for the usual folds, and for
// all else a few rows at a time are widened.
#pragma once

#include <algorithm>
#include <optional>

#include "base/buffer.hpp"
#include "engine/plan.hpp"

namespace rs {

inline std::optional<ByteFold> byte_fold(const FoldSpec& spec) {
  if (spec.weights || spec.skips) return {};
  if (spec.kind == FoldKind::dot) return ByteFold::dot;
  if (spec.kind == FoldKind::minimum) return ByteFold::minimum;
  if (spec.kind != FoldKind::gap && spec.kind != FoldKind::norm) return {};
  if (spec.power == 1) return ByteFold::absolute_gap;
  if (spec.power == 2) return ByteFold::squared_gap;
  return {};
}

// The kernel for bytes, if it serves this call on these rows.
template <class T>
std::optional<ByteFold> byte_fold(const FoldCall& call, const Operands<T>& x,
                                  const Operands<T>& y) {
  const NarrowRows *a = x.narrow(call.left), *b = y.narrow(call.right);
  if (!a || !b || a->type != b->type || a->type == Narrow::float16) return {};
  return byte_fold(call.spec);
}

// Working memory that grows to the most that is asked of it.
template <class T>
class Scratch {
 public:
  T* with_room(Index size) {
    if (size > size_) {
      values_ = Buffer<T>(size_ = size);
      std::fill_n(values_.data(), size + 64 / sizeof(T), T{});
    }
    return values_.data();
  }

 private:
  Index size_ = -1;
  Buffer<T> values_;
};

// Some rows of a dense or a narrow operand, as floats.
template <class T>
Matrix<const T> floats_of(const Operands<T>& rows, int operand, Index first, Index count,
                          Scratch<T>& scratch) {
  const NarrowRows* narrow = rows.narrow(operand);
  if (!narrow) return rows.dense(operand)->band(first, count);
  T* const values = scratch.with_room(count * narrow->columns);
  narrow_kernels().of<T>().widen(narrow->band(first, count), values);
  return {values, count, narrow->columns, narrow->columns};
}

}  // namespace rs
