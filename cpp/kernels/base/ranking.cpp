#include "kernels/base/ranking.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using Doubles = Vec<double>;
using Integers = Vec<Index>;
constexpr int kWidth = kLanes<double>;
constexpr Index kChunk = 64;
// Columns are below this.
constexpr Index kNoColumn = __INT32_MAX__;

constexpr int previous_lane(int lane) { return kWidth - 1 + lane; }

// Entries in lanes. On an insertion, each entry of a list that loses to the new one gives way to it
// or to its own predecessor: `admit` takes the losers of the vector before, and leaves its own.
template <class T>
struct Entries;

template <>
struct Entries<double> {
  Doubles keys;
  Integers columns;

  RS_INLINE static Entries of(Doubles keys, Integers columns) { return {keys, columns}; }
  RS_INLINE static Entries all(double key, Index column) { return {splat(key), splat(column)}; }
  RS_INLINE Doubles keys_for(double) const { return keys; }
  RS_INLINE Integers own_columns() const { return columns; }

  RS_INLINE void admit(Entries entry, Entries& losers) {
    const auto stays = (keys > entry.keys) | ((keys == entry.keys) & (columns < entry.columns));
    const Entries before = losers;
    losers = {stays ? entry.keys : keys, stays ? entry.columns : columns};
    keys = stays ? keys : shuffle<previous_lane>(before.keys, losers.keys);
    columns = stays ? columns : shuffle<previous_lane>(before.columns, losers.columns);
  }
};

// A float and its column fit in one positive double whose order is theirs, so min and max rank
// them.
template <>
struct Entries<float> {
  using Floats = Vec<float, kWidth>;
  using Bits = Vec<std::int32_t, kWidth>;
  Doubles packed;

  RS_INLINE static Entries of(Floats keys, Integers columns) {
    // Adding 0 makes the two zeros one.
    const auto bits = (Bits)(keys + 0);
    const auto ordered = (Vec<std::uint32_t, kWidth>)(bits ^ (bits >> 31 | ~__INT32_MAX__));
    return {(Doubles)(__builtin_convertvector(ordered, Integers) << 31 | (kNoColumn - columns))};
  }
  RS_INLINE static Entries all(float key, Index column) {
    const auto bits = __builtin_bit_cast(std::int32_t, key + 0);
    const Index ordered = static_cast<std::uint32_t>(bits ^ (bits >> 31 | ~__INT32_MAX__));
    return {(Doubles)splat(ordered << 31 | (kNoColumn - column))};
  }
  // A key of 0 comes back as that of a score of +0.
  RS_INLINE Floats keys_for(float sign) const {
    const auto ordered = __builtin_convertvector((Vec<std::uint64_t>)packed >> 31, Bits);
    const auto keys = (Floats)(ordered ^ (~ordered >> 31 | ~__INT32_MAX__));
    return (keys * sign + 0) * sign;
  }
  RS_INLINE Integers own_columns() const { return ~(Integers)packed & kNoColumn; }

  RS_INLINE void admit(Entries entry, Entries& losers) {
    const Doubles before = losers.packed;
    losers.packed = min(packed, entry.packed);
    packed = max(packed, shuffle<previous_lane>(before, losers.packed));
  }
};

template <class T>
RS_INLINE Vec<T> keys_of(Vec<T> scores, T sign) {
  return scores == scores ? max(scores * sign, splat(kLowestKey<T>)) : splat(-kInfinity<T>);
}

// A key that k scores of the offer reach even without the skipped one, or minus infinity. It is
// the (k + 1)-th of the maxima of up to 2k groups, and spares an empty list most of its insertions.
template <class T>
T floor_of(const Offer<T>& offer, Index k) {
  constexpr int lanes = kLanes<T>;
  const Index groups = lesser(round_up(2 * k, lanes), offer.count / 4 / lanes * lanes);
  if (groups <= k + 1) return -kInfinity<T>;
  T maxima[2 * kLongestRanking];
  for (Index at = 0; at < groups; at += lanes) store(maxima + at, splat(-kInfinity<T>));
  for (Index first = 0; first + groups <= offer.count; first += groups) {
    for (Index at = 0; at < groups; at += lanes) {
      store(maxima + at,
            max(load(maxima + at), keys_of(load(offer.scores + first + at), offer.sign)));
    }
  }
  Vec<T> floors = splat(-kInfinity<T>);
  for (Index at = 0; at < groups; at += lanes) {
    const Vec<T> own = load(maxima + at);
    Vec<IntegerLike<T>> reached{};
    for (Index g = 0; g < groups; ++g) reached -= maxima[g] >= own;
    floors = reached > static_cast<IntegerLike<T>>(k) ? max(floors, own) : floors;
  }
  return max_lanes(floors);
}

// A list of a known few vectors stays in registers. `Fixed` is 0 for a longer one.
template <class T, int Fixed>
Index insert_into(Ranking<T> ranking, const Offer<T>& offer, Index from) {
  const auto first_at_least = array_kernels.of<T>().first_at_least;
  const Index vectors = Fixed ? Fixed : ceil_div(ranking.k, kWidth),
              last = (ranking.k - 1) % kWidth;
  Entries<T> list[Fixed ? Fixed : kLongestRanking / kWidth];
  // The last stands in for the skipped column.
  T keys[kChunk + 1];
  keys[kChunk] = -kInfinity<T>;
  for (Index v = 0; v < vectors; ++v) {
    const Index at = v * kWidth, held = ranking.size - at;
    Vec<T, kWidth> own = Vec<T, kWidth>{} - kInfinity<T>;
    Integers own_columns = splat(kNoColumn);
    if (held >= kWidth)
      own = load<T, kWidth>(ranking.keys + at), own_columns = load(ranking.columns + at);
    RS_UNROLL for (int i = 0; i < kWidth - 1; ++i) {
      if (i < held && held < kWidth)
        own[i] = ranking.keys[at + i], own_columns[i] = ranking.columns[at + i];
    }
    list[v] = Entries<T>::of(own, own_columns);
  }

  const T floor = ranking.size < ranking.k ? floor_of(offer, ranking.k) : -kInfinity<T>;
  for (Index i = from; i < offer.count; i += kChunk) {
    const T worst = list[vectors - 1].keys_for(offer.sign)[last];
    const Vec<T> bar = splat(greater(worst, floor));
    if (bar[0] > kLowestKey<T> && offer.count - i > kChunk) {
      i += first_at_least(offer.scores + i, offer.count - i, offer.sign, bar[0]) / kLanes<T> *
           kLanes<T>;
    }
    // A tie cannot win if the worst entry's column comes before all of these.
    const bool ties_lose =
        !offer.listed && worst >= floor && list[vectors - 1].own_columns()[last] < offer.first + i;
    // Candidates are marked a chunk at a time, so that the insertions run without surprises.
    const Index count = lesser(kChunk, offer.count - i);
    std::uint64_t marks = 0;
    for (Index at = 0; at < count; at += kLanes<T>) {
      const Index width = lesser<Index>(kLanes<T>, count - at);
      const Vec<T> own = keys_of(load_first(offer.scores + i + at, width), offer.sign);
      const unsigned lanes = ties_lose ? ~lanes_at_least(bar, own) : lanes_at_least(own, bar);
      marks |= std::uint64_t{lanes & ((1u << width) - 1)} << at;
      store(keys + at, own);
    }
    for (; marks; marks &= marks - 1) {
      const Index at = __builtin_ctzll(marks), column = offer.column(i + at);
      const bool counts = column != offer.skipped;
      ranking.size += counts;
      const auto entry = Entries<T>::all(keys[counts ? at : kChunk], counts ? column : kNoColumn);
      auto losers = entry;
      for (Index v = 0; v < vectors; ++v) list[v].admit(entry, losers);
    }
  }

  ranking.size = lesser(ranking.size, ranking.k);
  for (Index v = 0; v < vectors; ++v) {
    const Index at = v * kWidth, held = ranking.size - at;
    const auto own = list[v].keys_for(offer.sign);
    const Integers own_columns = list[v].own_columns();
    if (held >= kWidth) store(ranking.keys + at, own), store(ranking.columns + at, own_columns);
    RS_UNROLL for (int i = 0; i < kWidth - 1; ++i) {
      if (i < held && held < kWidth)
        ranking.keys[at + i] = own[i], ranking.columns[at + i] = own_columns[i];
    }
  }
  return ranking.size;
}

template <class T>
Index insert(Ranking<T> ranking, const Offer<T>& offer, Index from) {
  constexpr decltype(&insert_into<T, 0>) by_vectors[] = {insert_into<T, 0>, insert_into<T, 1>,
                                                         insert_into<T, 2>, insert_into<T, 3>};
  const Index vectors = ceil_div(ranking.k, kWidth);
  return by_vectors[vectors < 4 ? vectors : 0](ranking, offer, from);
}

}  // namespace

const RankingKernels ranking_kernels{{insert<float>}, {insert<double>}};

}  // namespace rs::RS_ISA
