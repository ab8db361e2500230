#include "kernels/relations/relations.hpp"

#include "kernels/base/register_tile.hpp"
#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

template <class T>
constexpr bool kIsReal = std::is_floating_point_v<T>;

// Integer minima issue at twice the rate of floating ones, but only AVX-512 has them for 64 bits.
template <class T>
constexpr bool kOrderedAsInteger = kIsReal<T> && (sizeof(T) == 4 || kVectorBytes == 64);

template <class T, TNorm Norm>
struct Paths {
  using Key = T;
  using V = Vec<T>;
  static constexpr int outputs = 1, rows = 6;

  RS_INLINE static T start() { return Norm == TNorm::min ? kLowest<T> : T{0}; }
  RS_INLINE static V link(V x, V y) {
    if constexpr (Norm == TNorm::min) return min(x, y);
    if constexpr (Norm == TNorm::product) return x * y;
    if constexpr (Norm == TNorm::lukasiewicz) return x + y;
    if constexpr (Norm == TNorm::bits) return x & y;
  }
  RS_INLINE static V join(V a, V b) {
    if constexpr (Norm == TNorm::bits) return a | b;
    return max(a, b);
  }
  RS_INLINE static void step(V (&sums)[1], V x, V y) { sums[0] = join(sums[0], link(x, y)); }
  // The rest of the t-norm keeps order, so it can wait until the greatest link is known.
  RS_INLINE static V finish(V v) { return Norm == TNorm::lukasiewicz ? max(v - 1, V{}) : v; }
};

// Doubles that are not negative have the order of their bits. The minimum is taken as of doubles
// and the maximum as of integers, so that the two issue on different ports.
struct PairedPaths : Paths<std::int64_t, TNorm::min> {
  RS_INLINE static void step(V (&sums)[1], V x, V y) {
    sums[0] = join(sums[0], (V)min((Vec<double>)x, (Vec<double>)y));
  }
};

// Calls body(Paths). Integers in [0, 1] are crisp, and there every t-norm is the minimum.
template <class T, class Body>
RS_INLINE void with_paths(TNorm norm, const Body& body) {
  if constexpr (kIsReal<T>) {
    if (norm == TNorm::product) return body(Paths<T, TNorm::product>{});
    if (norm == TNorm::lukasiewicz) return body(Paths<T, TNorm::lukasiewicz>{});
    if constexpr (kOrderedAsInteger<T> && sizeof(T) == 8) {
      if (norm == TNorm::min) return body(PairedPaths{});
    }
  } else if constexpr (sizeof(T) == 1) {
    if (norm == TNorm::bits) return body(Paths<T, TNorm::bits>{});
  }
  body(Paths<std::conditional_t<kOrderedAsInteger<T>, IntegerLike<T>, T>, TNorm::min>{});
}

// Calls body(first, lanes) for each vector of a row; `lanes` is a constant but for the last.
template <class T, class Body>
RS_INLINE void each_vector(Index count, const Body& body) {
  Index j = 0;
  for (; j + kLanes<T> <= count; j += kLanes<T>) body(j, std::integral_constant<int, kLanes<T>>{});
  if (j < count) body(j, count - j);
}

template <class T, class Lanes>
RS_INLINE Vec<T> get(const T* from, Lanes lanes, T fill = T{}) {
  return std::is_class_v<Lanes> ? load(from) : load_first(from, lanes, fill);
}

template <class V, class Lanes>
RS_INLINE void put(Element<V>* to, V v, Lanes lanes) {
  std::is_class_v<Lanes> ? store(to, v) : store_first(to, v, lanes);
}

// Casting each vector instead would make GCC spill the register tile.
template <class Key, class T>
RS_INLINE Matrix<Key> viewed_as(Matrix<T> m) {
  return {reinterpret_cast<Key*>(m.data), m.rows, m.columns, m.stride};
}

template <class T>
void product(TNorm norm, Matrix<const T> x, const T* panels, Matrix<T> out, T* scratch, bool join) {
  with_paths<T>(norm, [&](auto paths) {
    using Key = typename decltype(paths)::Key;
    const Index stride = round_up(out.columns, kLanes<T>);
    Key* const tile = reinterpret_cast<Key*>(scratch);
    fold_tile(paths, viewed_as<const Key>(x), reinterpret_cast<const Key*>(panels), out.columns,
              &tile, stride);
    for (Index i = 0; i < out.rows; ++i) {
      Key* const to = viewed_as<Key>(out)[i];
      each_vector<T>(out.columns, [=](Index j, auto lanes) {
        const auto found = paths.finish(load(tile + i * stride + j));
        put(to + j, join ? paths.join(get(to + j, lanes), found) : found, lanes);
      });
    }
  });
}

template <class T>
void close_block(TNorm norm, Matrix<T> values) {
  with_paths<T>(norm, [=](auto paths) {
    const auto block = viewed_as<typename decltype(paths)::Key>(values);
    for (Index k = 0; k < block.rows; ++k) {
      for (Index i = 0; i < block.rows; ++i) {
        const auto first = splat(block[i][k]);
        each_vector<T>(block.columns, [=](Index j, auto lanes) {
          const auto through = paths.finish(paths.link(first, get(block[k] + j, lanes)));
          put(block[i] + j, paths.join(get(block[i] + j, lanes), through), lanes);
        });
      }
    }
  });
}

template <class T>
void recode(const T* from, T* to, Index count) {
  using Keys = Vec<IntegerLike<T>>;
  each_vector<T>(count, [=](Index j, auto lanes) {
    const Keys bits = (Keys)get(from + j, lanes);
    put(to + j, (Vec<T>)(bits ^ ((bits < 0) & ~(Keys)(-Vec<T>{}))), lanes);
  });
}

template <class T>
bool mirrors(Matrix<const T> a, Matrix<const T> b) {
  constexpr int side = lesser(kLanes<T>, 16);
  using V = Vec<T, side>;
  const Index rows = a.rows / side * side, columns = a.columns / side * side;
  decltype(V{} != V{}) differ{};
  for (Index i = 0; i < rows; i += side) {
    for (Index j = 0; j < columns; j += side) {
      V square[side];
      RS_UNROLL for (int r = 0; r < side; ++r) square[r] = load<T, side>(b[j + r] + i);
      transpose(square);
      RS_UNROLL for (int r = 0; r < side; ++r) differ |= square[r] != load<T, side>(a[i + r] + j);
    }
  }
  bool same = true;
  for (int lane = 0; lane < side; ++lane) same &= !differ[lane];
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = i < rows ? columns : 0; j < a.columns; ++j) same &= a[i][j] == b[j][i];
  }
  return same;
}

template <class T, bool Distances>
Index relax(const T* row, const T* cap, T* best, Index count) {
  constexpr T lowest = kLowest<T>;
  // Peaks are compared a stretch at a time, so that only one stretch is read again.
  constexpr Index stretch = 8 * kLanes<T>;
  T peak = lowest;
  Index at = 0;
  for (Index first = 0; first < count; first += stretch) {
    Vec<T> peaks = splat(lowest);
    each_vector<T>(lesser(stretch, count - first), [&](Index offset, auto lanes) {
      const Index j = first + offset;
      const Vec<T> reached =
          max(get(best + j, lanes), closeness<T, Distances>(get(row + j, lanes)));
      const Vec<T> capped = min(reached, get(cap + j, lanes, lowest));
      put(best + j, capped, lanes);
      peaks = max(peaks, capped);
    });
    if (any(peaks > peak)) peak = max_lanes(peaks), at = first;
  }
  while (best[at] < peak) ++at;
  return at;
}

template <class T>
double fuzziness(const T* values, Index count) {
  Vec<T> sums{};
  each_vector<T>(count, [&](Index j, auto lanes) {
    const Vec<T> v = get(values + j, lanes);
    sums += min(v, 1 - v);
  });
  return sum_lanes(sums);
}

using Rank = std::int32_t;

NeighborCounts count_neighbors(const Rank* x, const Rank* y, Index count, Rank level) {
  Vec<Rank> either{}, both{};
  each_vector<Rank>(count, [&](Index j, auto lanes) {
    const Vec<Rank> a = get(x + j, lanes, -1), b = get(y + j, lanes, -1);
    either = max(a, b) >= level ? either + 1 : either;
    both = min(a, b) >= level ? both + 1 : both;
  });
  return {sum_lanes(either), sum_lanes(both)};
}

Rank shared_level(const Rank* x, const Rank* y, Index count, Rank needed, Rank above,
                  Rank* shared) {
  constexpr int width = kLanes<Rank>;
  each_vector<Rank>(count, [=](Index j, auto lanes) {
    store(shared + j, min(get(x + j, lanes, -1), get(y + j, lanes, -1)));
  });
  // Each pass tries three levels, whose counts do not wait for one another.
  Index reached = 0, missed = above;
  while (missed - reached > 1) {
    Rank tried[3];
    Vec<Rank> counts[3] = {};
    RS_UNROLL for (int t = 0; t < 3; ++t) {
      tried[t] = static_cast<Rank>(reached + (missed - reached) * (t + 1) / 4);
    }
    for (Index j = 0; j < count; j += width) {
      const Vec<Rank> v = load(shared + j);
      RS_UNROLL for (int t = 0; t < 3; ++t) counts[t] = v >= tried[t] ? counts[t] + 1 : counts[t];
    }
    RS_UNROLL for (int t = 0; t < 3; ++t) {
      const bool enough = sum_lanes(counts[t]) >= needed;
      reached = enough ? tried[t] : reached;
      missed = enough ? missed : lesser<Index>(missed, tried[t]);
    }
  }
  return static_cast<Rank>(reached);
}

template <class T>
constexpr RelationKernelsOf<T> kernels() {
  RelationKernelsOf<T> table{product<T>,      close_block<T>, nullptr, mirrors<T>,
                             relax<T, false>, relax<T, true>, nullptr};
  if constexpr (kOrderedAsInteger<T>) table.recode = recode<T>;
  if constexpr (kIsReal<T>) table.fuzziness = fuzziness<T>;
  return table;
}

}  // namespace

constinit const RelationKernels relation_kernels{kernels<std::uint8_t>(),  kernels<std::uint16_t>(),
                                                 kernels<std::uint32_t>(), kernels<std::uint64_t>(),
                                                 kernels<float>(),         kernels<double>(),
                                                 count_neighbors,          shared_level};

}  // namespace rs::RS_ISA
