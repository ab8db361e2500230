#include "kernels/belief/moebius.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using Doubles = Vec<double>;
constexpr int lanes = kLanes<double>, kLaneBits = __builtin_ctz(lanes);

// Lanes without the region get the lane that has it; the others get zero.
template <int Distance>
constexpr int lane_with_region(int lane) {
  return lane & Distance ? lanes + lane : lane + Distance;
}

template <int Distance>
constexpr int lane_without_region(int lane) {
  return lane & Distance ? lanes + lane : lane;
}

template <int Sign, int Distance = lanes / 2>
RS_INLINE Doubles within_vector(Doubles v) {
  if constexpr (Distance == 0) {
    return v;
  } else {
    const Doubles above = shuffle<lane_with_region<Distance>>(v, Doubles{});
    return within_vector<Sign, Distance / 2>(Sign > 0 ? v + above : v - above);
  }
}

// Transforms over `Bits` regions at once, between vectors that are `stride` apart.
template <int Sign, int Bits, class Fetch>
RS_INLINE void butterflies(Fetch fetch, double* to, Index stride) {
  Doubles v[1 << Bits];
  RS_UNROLL for (int i = 0; i < 1 << Bits; ++i) v[i] = fetch(i * stride);
  RS_UNROLL for (int region = 1; region < 1 << Bits; region *= 2) {
    RS_UNROLL for (int i = 0; i < 1 << Bits; ++i) {
      if (!(i & region)) v[i] = Sign > 0 ? v[i] + v[i + region] : v[i] - v[i + region];
    }
  }
  RS_UNROLL for (int i = 0; i < 1 << Bits; ++i) store(to + i * stride, v[i]);
}

template <int Sign, int Bits>
RS_INLINE void pass(double* values, Index stride) {
  for (double* at = values; at < values + stride; at += lanes) {
    butterflies<Sign, Bits>([at](Index offset) { return load(at + offset); }, at, stride);
  }
}

// Depth first, so that all but the last passes stay in the first cache. The input is fetch(i).
template <int Sign, class Fetch>
void transform(Fetch fetch, double* to, Index start, int bits) {
  if (bits == kLaneBits + 3) {
    const auto first = [&](Index offset) { return within_vector<Sign>(fetch(start + offset)); };
    return butterflies<Sign, 3>(first, to + start, lanes);
  }
  const int top = (bits - kLaneBits - 1) % 3 + 1;
  const Index stride = Index{1} << (bits - top);
  for (int part = 0; part < 1 << top; ++part) {
    transform<Sign>(fetch, to, start + part * stride, bits - top);
  }
  if (top == 1) pass<Sign, 1>(to + start, stride);
  if (top == 2) pass<Sign, 2>(to + start, stride);
  if (top == 3) pass<Sign, 3>(to + start, stride);
}

void superset_sums(const double* from, double* to, int bits) {
  transform<1>([from](Index i) { return load(from + i); }, to, 0, bits);
}

void conjoin_fast(const double* a, const double* b, double* out, double* bound, int bits) {
  superset_sums(a, out, bits);
  superset_sums(b, bound, bits);
  const auto product = [=](Index i) {
    const Doubles commonality = load(out + i) * load(bound + i);
    store(bound + i, commonality);
    return commonality;
  };
  transform<-1>(product, out, 0, bits);
  superset_sums(bound, bound, bits);
}

Index first_doubtful(const double* values, const double* bound, double factor, Index start,
                     Index count) {
  for (Index i = start; i < count; i += lanes) {
    if (any(load(values + i) * factor < load(bound + i))) return i & ~Index{7};
  }
  return count;
}

// Each a[i] takes b with the regions that i lacks summed out.
template <int Distance = lanes / 2>
RS_INLINE Doubles conjoin_vector(const double* a, Doubles b, Doubles sum) {
  if constexpr (Distance == 0) {
    return fma(splat(*a), b, sum);
  } else {
    const Doubles without = shuffle<lane_without_region<Distance>>(b, Doubles{}) +
                            shuffle<lane_with_region<Distance>>(b, Doubles{});
    return conjoin_vector<Distance / 2>(a, without,
                                        conjoin_vector<Distance / 2>(a + Distance, b, sum));
  }
}

// With 0 for the sets that lack the last region and 1 for those that have it,
// out1 = a1 b1 and out0 = a0 (b0 + b1) + a1 b0.
template <int Vectors>
RS_INLINE void conjoin_registers(const double* a, const Doubles* b, Doubles* out) {
  if constexpr (Vectors == 1) {
    *out += conjoin_vector(a, *b, Doubles{});
  } else {
    constexpr int half = Vectors / 2;
    Doubles either[half];
    RS_UNROLL for (int i = 0; i < half; ++i) either[i] = b[i] + b[half + i];
    conjoin_registers<half>(a, either, out);
    conjoin_registers<half>(a + half * lanes, b, out);
    conjoin_registers<half>(a + half * lanes, b + half, out + half);
  }
}

void conjoin_exact(const double* a, const double* b, double* out, double* scratch, int bits) {
  if (bits == kLaneBits + 2) {
    Doubles right[4], sums[4];
    RS_UNROLL for (int i = 0; i < 4; ++i) {
      right[i] = load(b + i * lanes);
      sums[i] = load(out + i * lanes);
    }
    conjoin_registers<4>(a, right, sums);
    RS_UNROLL for (int i = 0; i < 4; ++i) store(out + i * lanes, sums[i]);
    return;
  }
  const Index half = Index{1} << --bits;
  for (Index i = 0; i < half; i += lanes) store(scratch + i, load(b + i) + load(b + half + i));
  conjoin_exact(a, scratch, out, scratch + half, bits);
  conjoin_exact(a + half, b, out, scratch, bits);
  conjoin_exact(a + half, b + half, out + half, scratch, bits);
}

Index list_positive(const double* table, Index cells, std::uint64_t* sets, double* masses) {
  Index count = 0;
  for (Index i = 0; i < cells; i += lanes) {
    const Doubles values = cells < lanes ? load_first(table, cells) : load(table + i);
    unsigned positive = lanes_at_least(values, splat(0x1p-1074)) & (i ? ~0u : ~1u);
    if (!sets) {
      count += __builtin_popcount(positive);
    } else if (positive == (1u << lanes) - 1) {
      store(sets + count, lane_numbers<std::uint64_t>() + static_cast<std::uint64_t>(i));
      store(masses + count, values);
      count += lanes;
    } else {
      for (; positive; positive &= positive - 1, ++count) {
        sets[count] = i + __builtin_ctz(positive);
        masses[count] = table[sets[count]];
      }
    }
  }
  return count;
}

}  // namespace

const MoebiusKernels moebius_kernels{superset_sums, conjoin_fast, first_doubtful, conjoin_exact,
                                     list_positive};

}  // namespace rs::RS_ISA
