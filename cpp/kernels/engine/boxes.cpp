#include "kernels/engine/boxes.hpp"

#include "kernels/engine/fold_steps.hpp"

namespace rs::RS_ISA {
namespace {

// A term is least and greatest at an end of the box or at its point nearest to x. The fold's own
// step is taken at all three, in the tile's order, so the bounds need no slack for rounding.
template <class T, class Fold>
void ranges_of(Fold fold, Matrix<const T> x, const std::int32_t* listed, Index count,
               const T* group, T* const* least, T* const* greatest) {
  using V = Vec<T>;
  constexpr int outputs = Fold::outputs,
                vectors = outputs == 1 ? lesser<int>(2, kBoxGroup / kLanes<T>) : 1;
  for (Index i = 0; i < count; ++i) {
    const T* const row = x[listed[i]];
    for (Index box = 0; box < kBoxGroup; box += vectors * kLanes<T>) {
      V low[vectors][outputs]{}, high[vectors][outputs]{};
      for (Index k = 0; k < x.columns; ++k) {
        const auto own = at_feature(fold, k);
        const V value = splat(row[k]);
        const auto advance = [&](V* sums, V p, V q, V r, auto keep) __attribute__((always_inline)) {
          V tried[2][outputs]{};
          RS_UNROLL for (int o = 0; o < outputs; ++o) tried[0][o] = tried[1][o] = sums[o];
          own.step(sums, value, p), own.step(tried[0], value, q), own.step(tried[1], value, r);
          RS_UNROLL for (int o = 0; o < outputs; ++o) sums[o] =
              keep(keep(sums[o], tried[0][o]), tried[1][o]);
        };
        RS_UNROLL for (int v = 0; v < vectors; ++v) {
          const T* const ends = group + 2 * k * kBoxGroup + box + v * kLanes<T>;
          const V from = load(ends), to = load(ends + kBoxGroup), near = min(max(value, from), to);
          if constexpr (Fold::grows_with_gap) {
            own.step(low[v], value, near);
            own.step(high[v], value, value - from > to - value ? from : to);
          } else {
            advance(low[v], from, to, near, [](V a, V b) { return min(a, b); });
            advance(high[v], from, to, near, [](V a, V b) { return max(a, b); });
          }
        }
      }
      RS_UNROLL for (int v = 0; v < vectors; ++v) {
        RS_UNROLL for (int o = 0; o < outputs; ++o) {
          store(least[o] + i * kBoxGroup + box + v * kLanes<T>, low[v][o]);
          store(greatest[o] + i * kBoxGroup + box + v * kLanes<T>, high[v][o]);
        }
      }
    }
  }
}

template <class T>
void ranges(FoldSpec spec, Matrix<const T> x, const std::int32_t* listed, Index count,
            const T* group, T* const* least, T* const* greatest) {
  with_fold(spec, [&]<class Fold>(Fold plain) {
    if constexpr (Fold::cost <= CappedGap::cost) {
      with_weights<true>(spec, plain, [&](auto fold) {
        ranges_of(fold, x, listed, count, group, least, greatest);
      });
    }
  });
}

template <class T>
unsigned reaching(const T* keys, T bar) {
  unsigned bits = 0;
  RS_UNROLL for (int i = 0; i < kBoxGroup; i += kLanes<T>) {
    bits |= lanes_at_least(load(keys + i), splat(bar)) << i;
  }
  return bits;
}

template <class T>
void extremes(const T* values, Index count, T* least, T* greatest) {
  Vec<T> low = load_first(values, lesser<Index>(count, kLanes<T>), values[0]), high = low;
  for (Index i = kLanes<T>; i < count; i += kLanes<T>) {
    const Vec<T> v = load(values + lesser(i, count - kLanes<T>));
    low = min(low, v), high = max(high, v);
  }
  *least = min_lanes(low), *greatest = max_lanes(high);
}

template <class T>
constexpr BoxKernelsOf<T> kernels{ranges<T>, reaching<T>, extremes<T>};

}  // namespace

const BoxKernels box_kernels{kernels<float>, kernels<double>};

}  // namespace rs::RS_ISA
