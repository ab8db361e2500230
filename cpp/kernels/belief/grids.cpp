// A register holds one number for each cell of a tile. The tile is small enough for all registers
// to stay in the first cache, and each term is decoded once for several vectors.
#include "kernels/belief/grids.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

constexpr int kVectorsAtOnce = 8;
constexpr Index kRegisterFileBytes = 24 << 10, kMostTileBytes = 1024;
constexpr Index kNone = -1, kTooSmall = -2;

template <class T>
struct Tile {
  T* data;
  Index cells;
  // Where a wide number's exponent is, from its mantissa.
  Index exponents;

  RS_INLINE T* operator[](Index number) const { return data + number * cells; }
};

// Calls copy(place in the tile, offset in the planes, length, stride) for each even run of cells.
template <class Copy>
RS_INLINE void for_each_run(const Planes& planes, Index first, Index count, Copy copy) {
  const CellAxis inner = planes.axis_count ? planes.axes[0] : CellAxis{};
  for (Index at = 0, length = count; at < count; at += length) {
    if (planes.axis_count > 1) length = lesser(count - at, inner.size - (first + at) % inner.size);
    copy(at, planes.offset_of(first + at), length, inner.stride);
  }
}

// The cells past `count` repeat the last one, and so fail only if that does.
template <class From, class T>
void read(const Planes& planes, const From* data, Index first, Index count, T* to, Index cells) {
  for_each_run(planes, first, count, [&](Index at, Index offset, Index length, Index stride) {
    for (Index p = 0; p < planes.count; ++p) {
      const From* __restrict from = data + p * planes.plane_stride + offset;
      T* __restrict own = to + p * cells + at;
      if (stride == 1) {
        Index i = 0;
        for (; i + 2 * kLanes<T> <= length; i += 2 * kLanes<T>) {
          __builtin_prefetch(from + i + 2 * cells, 0, 2);
          RS_UNROLL for (Index j = 0; j < 2 * kLanes<T>; j += kLanes<T>) {
            store(own + i + j,
                  __builtin_convertvector((load<From, kLanes<T>>(from + i + j)), Vec<T>));
          }
        }
        for (; i < length; ++i) own[i] = static_cast<T>(from[i]);
      } else if (stride == 0) {
        for (Index i = 0; i < length; ++i) own[i] = static_cast<T>(*from);
      } else {
        for (Index i = 0; i < length; ++i) own[i] = static_cast<T>(from[i * stride]);
      }
    }
  });
  for (Index p = 0; count < cells && p < planes.count; ++p) {
    for (Index i = count; i < cells; ++i) to[p * cells + i] = to[p * cells + count - 1];
  }
}

template <class To, class T>
void write(const Planes& planes, To* data, Index first, Index count, const T* from, Index cells,
           const Index* results, T most) {
  for_each_run(planes, first, count, [&](Index at, Index offset, Index length, Index stride) {
    for (Index p = 0; p < planes.count; ++p) {
      To* __restrict to = data + p * planes.plane_stride + offset;
      const T* __restrict own = from + results[p] * cells + at;
      Index i = 0;
      for (; stride == 1 && i + kLanes<T> <= length; i += kLanes<T>) {
        store(to + i, __builtin_convertvector(min(load(own + i), splat(most)), Vec<To, kLanes<T>>));
      }
      for (; i < length; ++i) to[i * stride] = static_cast<To>(lesser(own[i], most));
    }
  });
}

template <class Use>
RS_INLINE void with_data(const Planes& planes, Use use) {
  planes.single ? use(static_cast<float*>(planes.data)) : use(static_cast<double*>(planes.data));
}

template <class T>
struct Plain {
  using Number = T;
  using V = Vec<T>;
  static constexpr bool kSingle = sizeof(T) == 4;
  static constexpr T kLeastNormal = kSingle ? 0x1p-126 : 0x1p-1022;
  static constexpr T kLeastDivisor = kSingle ? 0x1p-24 : 0x1p-100;
  // A sum this near to 1 is left alone, so that what was written is read back bit for bit.
  static constexpr T kRounding = kSingle ? 0x1p-22 : 1e-12;

  static void admit(const Planes&, Index, Index, T*, Tile<T>) {}

  static void emit(const Planes& planes, Index first, Index count, const Index* results,
                   Tile<T> tile) {
    with_data(planes, [&](auto* data) {
      write(planes, data, first, count, tile.data, tile.cells, results, T{1});
    });
  }

  RS_INLINE static void products(const Index* pairs, Index count, T* out, Tile<T> tile) {
    for (Index i = 0; i < tile.cells; i += kVectorsAtOnce * kLanes<T>) {
      V sums[kVectorsAtOnce]{};
      for (const Index* pair = pairs; pair < pairs + 2 * count; pair += 2) {
        const T *a = tile[pair[0]] + i, *b = tile[pair[1]] + i;
        RS_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v) {
          sums[v] = fma(load(a + v * kLanes<T>), load(b + v * kLanes<T>), sums[v]);
        }
      }
      RS_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v) store(out + i + v * kLanes<T>, sums[v]);
    }
  }

  RS_INLINE static Index step(GridStep kind, const T* left, const T* right, T* out, Tile<T> tile) {
    Vec<IntegerLike<T>> passed = ~Vec<IntegerLike<T>>{};
    const auto fill = [&](auto value) {
      for (Index i = 0; i < tile.cells; i += 4 * kLanes<T>) {
        RS_UNROLL for (Index j = 0; j < 4 * kLanes<T>; j += kLanes<T>) {
          store(out + i + j, value(load(left + i + j), load(right + i + j)));
        }
      }
    };
    const V one = splat(T{1});
    switch (kind) {
      case GridStep::pooled:
        fill([](V a, V b) { return a * (b / max(a + b, splat(kLeastNormal))); });
        break;
      case GridStep::reciprocal:
        fill([&](V a, V) { return passed &= a >= kLeastDivisor, one / a; });
        return any(~passed) ? kTooSmall : kNone;
      case GridStep::is_zero:
        fill([&](V a, V) { return a == 0 ? one : V{}; });
        break;
      case GridStep::require_mass:
        fill([&](V a, V b) { return passed &= a >= -b, max(a, V{}); });
        break;
      case GridStep::require_one:
        fill([&](V a, V b) {
          passed &= abs(a - one) <= b;
          return abs(a - one) <= kRounding ? one : one / a;
        });
        break;
      case GridStep::require_positive:  // The reciprocal before it has ruled out 0.
      case GridStep::products:
        break;
    }
    return any(~passed) ? 0 : kNone;
  }
};

// A mantissa from 1 to 2 and a whole exponent, or 0 and an exponent below all others.
struct Wide {
  using Number = double;
  using V = Vec<double>;
  using Bits = Vec<std::uint64_t>;
  static constexpr double kExponentOfZero = -1e300, kBiased = 0x1p52 + 1023;

  // 0 for exponents below -1022.
  RS_INLINE static V power_of_two(V exponent) {
    return (V)((Bits)(max(exponent, splat(-1023.0)) + kBiased) << 52);
  }

  // For a `value` that is 0 or normal.
  RS_INLINE static void put(double* to, Tile<double> tile, V value, V exponent) {
    const V own = (V)((Bits)value >> 52 | (Bits)splat(0x1p52)) - kBiased;
    const V mantissa = (V)((Bits)value << 12 >> 12 | (Bits)splat(1.0));
    store(to, value > 0 ? mantissa : V{});
    store(to + tile.exponents, value > 0 ? exponent + own : splat(kExponentOfZero));
  }

  static void admit(const Planes& planes, Index first, Index count, double* to, Tile<double> tile) {
    double* const exponents = to + tile.exponents;
    if (planes.exponents) read(planes, planes.exponents, first, count, exponents, tile.cells);
    for (Index i = 0; i < planes.count * tile.cells; i += kLanes<double>) {
      const V exponent = planes.exponents ? load(exponents + i) : V{};
      put(to + i, tile, load(to + i) * 0x1p100, exponent - 100);
    }
  }

  static void emit(const Planes& planes, Index first, Index count, const Index* results,
                   Tile<double> tile) {
    if (planes.exponents) {
      const auto copy = [&](double* to, const double* from) {
        write(planes, to, first, count, from, tile.cells, results, 2.0);
      };
      copy(static_cast<double*>(planes.data), tile.data);
      return copy(planes.exponents, tile.data + tile.exponents);
    }
    for (Index p = 0; p < planes.count; ++p) {
      for (double* at = tile[results[p]]; at < tile[results[p] + 1]; at += kLanes<double>) {
        store(at, load(at) * power_of_two(load(at + tile.exponents) + 100) * 0x1p-100);
        store(at + tile.exponents, V{});
      }
    }
    Plain<double>::emit(planes, first, count, results, tile);
  }

  RS_INLINE static void products(const Index* pairs, Index count, double* out, Tile<double> tile) {
    constexpr int vectors = kVectorsAtOnce / 2, lanes = kLanes<double>;
    for (Index i = 0; i < tile.cells; i += vectors * lanes) {
      const auto for_each_term = [&](auto use) {
        for (const Index* pair = pairs; pair < pairs + 2 * count; pair += 2) {
          const double *a = tile[pair[0]] + i, *b = tile[pair[1]] + i;
          RS_UNROLL for (int v = 0; v < vectors; ++v, a += lanes, b += lanes) {
            use(v, load(a) * load(b), load(a + tile.exponents) + load(b + tile.exponents));
          }
        }
      };
      V sums[vectors]{}, tops[vectors];
      RS_UNROLL for (V& top : tops) top = splat(kExponentOfZero);
      for_each_term([&](int v, V, V exponent) { tops[v] = max(tops[v], exponent); });
      for_each_term([&](int v, V mantissa, V exponent) {
        sums[v] = fma(mantissa, power_of_two(exponent - tops[v]), sums[v]);
      });
      RS_UNROLL for (int v = 0; v < vectors; ++v) put(out + i + v * lanes, tile, sums[v], tops[v]);
    }
  }

  // Masses are checked in plain numbers only.
  static Index step(GridStep kind, const double* left, const double* right, double* out,
                    Tile<double> tile) {
    const V one = splat(1.0);
    for (Index i = 0; i < tile.cells; i += kLanes<double>) {
      const V a = load(left + i), exponent = load(left + i + tile.exponents);
      if (kind == GridStep::reciprocal) {
        put(out + i, tile, a > 0 ? one / a : V{}, -exponent);
      } else if (kind == GridStep::is_zero) {
        put(out + i, tile, a > 0 ? V{} : one, V{});
      } else if (kind == GridStep::pooled) {
        const V b = load(right + i), other = load(right + i + tile.exponents);
        const V top = max(exponent, other);
        const V sum = a * power_of_two(exponent - top) + b * power_of_two(other - top);
        put(out + i, tile, a * b / max(sum, one), min(exponent, other));
      } else if (const unsigned zeros = lanes_at_least(V{}, a)) {
        return i + __builtin_ctz(zeros);
      }
    }
    return kNone;
  }
};

// Gives kNone, kTooSmall or the place of a failure (0 in plain numbers), and writes only for kNone.
// Numbers that all cells share are still there if the scratch has just served another tile.
template <class Numbers>
Index run_tile(const GridProgram& program, Index first, Index count, Index cells, double* scratch,
               bool fresh) {
  using T = typename Numbers::Number;
  const Tile<T> tile{reinterpret_cast<T*>(scratch), cells, program.registers * cells};
  T* out = tile.data;
  for (const Planes* in = program.inputs; in < program.inputs + program.input_count; ++in) {
    if (fresh || in->axis_count) {
      with_data(*in, [&](auto* data) { read(*in, data, first, count, out, cells); });
      Numbers::admit(*in, first, count, out, tile);
    }
    out += in->count * cells;
  }
  for (const Index* at = program.steps; at < program.steps_end; at += 2 + 2 * at[1], out += cells) {
    const auto kind = static_cast<GridStep>(at[0]);
    if (kind == GridStep::products) {
      Numbers::products(at + 2, at[1], out, tile);
    } else if (const Index end = Numbers::step(kind, tile[at[2]], tile[at[3]], out, tile);
               end != kNone) {
      return end;
    }
  }
  const Index* results = program.results;
  for (Index i = 0; i < program.output_count; results += program.outputs[i++].count) {
    Numbers::emit(program.outputs[i], first, count, results, tile);
  }
  return kNone;
}

Index tile_of(const GridProgram& program) {
  constexpr Index least = kVectorsAtOnce * kVectorBytes;
  const Index parts = program.numbers == GridNumbers::wide ? 2 : 1;
  const Index room = lesser(kMostTileBytes, kRegisterFileBytes / (parts * program.registers));
  return greater(least, room / least * least) / (program.numbers == GridNumbers::floats ? 4 : 8);
}

Index run(const GridProgram& program, Index begin, Index end, double* scratch) {
  const Index cells = tile_of(program);
  const auto plain =
      program.numbers == GridNumbers::floats ? run_tile<Plain<float>> : run_tile<Plain<double>>;
  bool fresh = true;
  for (Index first = begin; first < end; first += cells) {
    const Index count = lesser(cells, end - first);
    Index failure = program.numbers == GridNumbers::wide
                        ? kTooSmall
                        : plain(program, first, count, cells, scratch, first == begin);
    if (failure == kTooSmall) {
      double* const wide = scratch + program.registers * cells;
      failure = run_tile<Wide>(program, first, count, cells, wide, fresh);
      fresh = false;
    }
    if (failure != kNone) return first + failure;
  }
  return kNone;
}

}  // namespace

const GridKernels grid_kernels{tile_of, run};

}  // namespace rs::RS_ISA
