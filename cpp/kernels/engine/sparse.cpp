#include "kernels/engine/sparse.hpp"

#include "kernels/engine/fold_steps.hpp"

namespace rs::RS_ISA {
namespace {

template <class T, class Fold>
RS_INLINE void merge_by(Fold fold, SparseRow<T> a, SparseRow<T> b, T* out) {
  T sums[Fold::outputs]{};
  Index i = 0, j = 0;
  if (a.indices == b.indices && a.size == b.size) {
    for (; i < a.size; ++i, ++j) fold.step(sums, a.values[i], b.values[i]);
  }
  while (i < a.size && j < b.size) {
    const bool in_a = a.indices[i] <= b.indices[j], in_b = b.indices[j] <= a.indices[i];
    fold.step(sums, a.values[i] * in_a, b.values[j] * in_b);
    i += in_a;
    j += in_b;
  }
  for (; i < a.size; ++i) fold.step(sums, a.values[i], T{});
  for (; j < b.size; ++j) fold.step(sums, T{}, b.values[j]);
  for (int o = 0; o < Fold::outputs; ++o) out[o] = sums[o];
}

template <class T>
void merge(FoldSpec spec, SparseRow<T> a, SparseRow<T> b, T* out) {
  with_fold(spec, [&](auto fold) { merge_by(fold, a, b, out); });
  if (spec.kind != FoldKind::norm || *out > kTinySum<T>) return;
  merge_by(LargestGap{}, a, b, out);
  if (*out == 0) return;
  const RelativeGap relative{{}, spec.power, *out};
  merge_by(relative, a, b, out);
  *out = relative.negated_root(*out);
}

template <class T, class Fold>
RS_INLINE void share(Fold fold, T x, SparseRow<T> rows, T* const* shared) {
  if constexpr (Fold::shared_only) {
    if (rows.values) {
#pragma GCC unroll 4
      for (Index i = 0; i < rows.size; ++i)
        fold.step(shared[0] + rows.indices[i], x, rows.values[i]);
    } else {
#pragma GCC unroll 4
      for (Index i = 0; i < rows.size; ++i) fold.step(shared[0] + rows.indices[i], x, T{1});
    }
  } else if constexpr (Fold::additive) {
    // The amounts are worked out a vector at a time, and only then scattered.
    Vec<T> x_alone[Fold::outputs]{};
    fold.step(x_alone, splat(x), Vec<T>{});
    for (Index first = 0; first < rows.size; first += kLanes<T>) {
      const Vec<T> y = rows.values ? load(rows.values + first) : splat<T>(1);
      Vec<T> together[Fold::outputs]{}, y_alone[Fold::outputs]{};
      fold.step(together, splat(x), y);
      fold.step(y_alone, Vec<T>{}, y);
      T amounts[Fold::outputs][kLanes<T>];
      RS_UNROLL for (int o = 0; o < Fold::outputs; ++o) {
        store(amounts[o], (x_alone[o] + y_alone[o]) - together[o]);
      }
      for (Index i = 0; i < lesser<Index>(kLanes<T>, rows.size - first); ++i) {
        const Index row = rows.indices[first + i];
        RS_UNROLL for (int o = 0; o < Fold::outputs; ++o) shared[o][row] += amounts[o][i];
      }
    }
  } else {
    for (Index i = 0; i < rows.size; ++i) shared[0][rows.indices[i]] = 1;
  }
}

template <class T>
void scatter(FoldSpec spec, const Posting<T>* postings, Index count, T* const* shared) {
  with_fold(spec, [&](auto fold) {
    T* sums[fold.outputs];
    for (int o = 0; o < fold.outputs; ++o) sums[o] = shared[o];
    for (Index p = 0; p < count; ++p) {
      // Lists are short and far apart, so the hardware does not see the next one coming.
      const SparseRow<T>& ahead = postings[lesser(p + 4, count - 1)].rows;
      for (Index i = 0; i < lesser<Index>(ahead.size, 96); i += 16) {
        __builtin_prefetch(ahead.indices + i);
        if (ahead.values) __builtin_prefetch(ahead.values + i);
      }
      share(fold, postings[p].value, postings[p].rows, sums);
    }
  });
}

template <class T>
Index complete(FoldSpec spec, const T* x_alone, const T* const* y_alone, T* const* shared,
               Index count, std::int32_t* cancelled) {
  // A difference below this share of its terms has lost too many digits.
  constexpr T least_share = sizeof(T) == 4 ? 1.0 / 16 : 1.0 / 512;
  const bool additive = spec.additive(), norm = spec.kind == FoldKind::norm;
  const int outputs = spec.outputs();
  Index found = 0;
  for (Index i = 0; i < count; i += kLanes<T>) {
    const Index width = lesser<Index>(kLanes<T>, count - i);
    unsigned lanes = 0;
    for (int o = 0; o < outputs; ++o) {
      const Vec<T> x = splat(x_alone[o]), y = load(y_alone[o] + i), taken = load(shared[o] + i);
      const Vec<T> sum = additive ? max((x + y) - taken, Vec<T>{}) : max(x, y);
      store_first(shared[o] + i, sum, width);
      lanes |= additive ? ~lanes_at_least(sum, (x + y) * least_share)
                        : lanes_at_least(taken, splat<T>(1));
      // A tiny row's norm is a negated root, which cannot be added to.
      if (norm) lanes |= ~lanes_at_least(min(x, y), Vec<T>{});
    }
    for (lanes &= (1u << width) - 1; lanes; lanes &= lanes - 1) {
      cancelled[found++] = static_cast<std::int32_t>(i + __builtin_ctz(lanes));
    }
  }
  return found;
}

template <class T>
constexpr SparseKernelsOf<T> kernels{merge<T>, scatter<T>, complete<T>};

}  // namespace

const SparseKernels sparse_kernels{kernels<float>, kernels<double>};

}  // namespace rs::RS_ISA
