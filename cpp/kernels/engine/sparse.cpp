#include "kernels/engine/sparse.hpp"

#include "kernels/engine/fold_steps.hpp"
#include "kernels/engine/traced_fold.hpp"

namespace rs::RS_ISA {
namespace {

// Calls visit(feature, x, y) for each feature that either row has, or that `both` have.
template <class T, class Visit>
RS_INLINE void for_each_feature(SparseRow<T> a, SparseRow<T> b, bool both, const Visit& visit) {
  Index i = 0, j = 0;
  if (a.indices == b.indices && a.size == b.size) {
    for (; i < a.size; ++i, ++j) visit(a.indices[i], a.values[i], b.values[i]);
  }
  while (i < a.size && j < b.size) {
    const bool in_a = a.indices[i] <= b.indices[j], in_b = b.indices[j] <= a.indices[i];
    // Adding 0 turns the -0 of a negative value into 0, which a traced term may divide by.
    if (!both || in_a == in_b) {
      visit(lesser(a.indices[i], b.indices[j]), a.values[i] * in_a + 0, b.values[j] * in_b + 0);
    }
    i += in_a;
    j += in_b;
  }
  if (both) return;
  for (; i < a.size; ++i) visit(a.indices[i], a.values[i], T{});
  for (; j < b.size; ++j) visit(b.indices[j], T{}, b.values[j]);
}

template <class T, class Fold>
RS_INLINE void merge_by(Fold fold, SparseRow<T> a, SparseRow<T> b, bool both, T* out) {
  T sums[Fold::outputs]{};
  for_each_feature(a, b, both, [&](Index feature, T x, T y) __attribute__((always_inline)) {
    at_feature(fold, feature).step(sums, x, y);
  });
  for (int o = 0; o < Fold::outputs; ++o) out[o] = sums[o];
}

// Apart, so that other folds do not set up its large stack frame.
template <class T>
[[gnu::noinline]] void merge_traced(FoldSpec spec, SparseRow<T> a, SparseRow<T> b, T* out) {
  *out = TracedFold<T>(spec).listed(
      [&](const auto& visit) { for_each_feature(a, b, spec.skips, visit); });
}

template <class T>
void merge(FoldSpec spec, SparseRow<T> a, SparseRow<T> b, T* out) {
  if (spec.term) return merge_traced(spec, a, b, out);
  const auto by = [&](auto fold) { merge_by(fold, a, b, spec.skips, out); };
  with_weighted_fold<false>(spec, by);
  if (spec.kind != FoldKind::norm || *out > kTinySum<T>) return;
  by(LargestGap{});
  if (*out == 0) return;
  const RelativeGap relative{{}, spec.power, *out};
  with_weights<false>(spec, relative, by);
  *out = relative.negated_root(*out);
}

// A fold of which nothing is known, so that all rows that share a feature are merged.
struct Opaque : SumFold {
  static constexpr bool additive = false;
};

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

// For a fold that skips all but the shared features.
template <class T, class Fold>
RS_INLINE void share_known(Fold fold, T x, SparseRow<T> rows, T* const* shared) {
  if constexpr (!Fold::shared_only && !std::is_same_v<Fold, Opaque>) {
    for (Index i = 0; i < rows.size; ++i) {
      T sums[Fold::outputs];
      RS_UNROLL for (int o = 0; o < Fold::outputs; ++o) sums[o] = shared[o][rows.indices[i]];
      fold.step(sums, x, rows.values ? rows.values[i] : T{1});
      RS_UNROLL for (int o = 0; o < Fold::outputs; ++o) shared[o][rows.indices[i]] = sums[o];
    }
  } else {
    share(fold, x, rows, shared);
  }
}

template <class T>
void scatter(FoldSpec spec, const Posting<T>* postings, const std::int32_t* features, Index count,
             T* const* shared) {
  const auto scatter_by = [&](auto fold) {
    T* sums[fold.outputs];
    for (int o = 0; o < fold.outputs; ++o) sums[o] = shared[o];
    for (Index p = 0; p < count; ++p) {
      // Lists are short and far apart, so the hardware does not see the next one coming.
      const SparseRow<T>& ahead = postings[lesser(p + 4, count - 1)].rows;
      for (Index i = 0; i < lesser<Index>(ahead.size, 96); i += 16) {
        __builtin_prefetch(ahead.indices + i);
        if (ahead.values) __builtin_prefetch(ahead.values + i);
      }
      const auto own = at_feature(fold, features[p]);
      const auto& [value, rows] = postings[p];
      spec.skips ? share_known(own, value, rows, sums) : share(own, value, rows, sums);
    }
  };
  spec.term ? scatter_by(Opaque{}) : with_weighted_fold<false>(spec, scatter_by);
}

template <class T>
Index complete(FoldSpec spec, const T* x_alone, const T* const* y_alone, T* const* shared,
               Index count, std::int32_t* cancelled) {
  // A difference below this share of its terms has lost too many digits.
  constexpr T least_share = sizeof(T) == 4 ? 1.0 / 16 : 1.0 / 512;
  const bool additive = spec.additive() && !spec.term, norm = spec.kind == FoldKind::norm;
  const int outputs = spec.outputs();
  Index found = 0;
  for (Index i = 0; i < count; i += kLanes<T>) {
    const Index width = lesser<Index>(kLanes<T>, count - i);
    unsigned lanes = 0;
    for (int o = 0; o < outputs; ++o) {
      const Vec<T> x = splat(x_alone[o]), y = load(y_alone[o] + i), taken = load(shared[o] + i);
      const Vec<T> sum = additive ? max((x + y) - taken, Vec<T>{}) : spec.term ? x + y : max(x, y);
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
