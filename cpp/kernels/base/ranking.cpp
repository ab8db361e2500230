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

template <class T>
struct Entry {
  T key;
  Index column;
};

// The best entries so far, best first. On an insertion, each entry that loses to the new one gives
// way to it or to its own predecessor.
template <class T>
struct List;

template <>
struct List<double> {
  double keys[kLongestRanking];
  Index columns[kLongestRanking];

  RS_INLINE void set(Index i, Entry<double> entry) {
    keys[i] = entry.key, columns[i] = entry.column;
  }
  RS_INLINE Entry<double> get(Index i, double) const { return {keys[i], columns[i]}; }

  RS_INLINE void insert(Index size, Entry<double> entry) {
    const Doubles new_keys = splat(entry.key);
    const Integers new_columns = splat(entry.column);
    Doubles keys_before = new_keys;
    Integers columns_before = new_columns;
    for (Index at = 0; at < size; at += kWidth) {
      const Doubles k = load(keys + at);
      const Integers c = load(columns + at);
      const auto stays = (k > new_keys) | ((k == new_keys) & (c < new_columns));
      const Doubles lesser_keys = stays ? new_keys : k;
      const Integers lesser_columns = stays ? new_columns : c;
      store(keys + at, stays ? k : shuffle<previous_lane>(keys_before, lesser_keys));
      store(columns + at, stays ? c : shuffle<previous_lane>(columns_before, lesser_columns));
      keys_before = lesser_keys;
      columns_before = lesser_columns;
    }
  }
};

// A float and its column fit in one positive double whose order is theirs, so min and max rank
// them.
template <>
struct List<float> {
  double packed[kLongestRanking];

  RS_INLINE static double pack(Entry<float> entry) {
    // Adding 0 makes the two zeros one.
    const auto bits = __builtin_bit_cast(std::int32_t, entry.key + 0);
    const Index ordered = static_cast<std::uint32_t>(bits ^ (bits >> 31 | ~__INT32_MAX__));
    return __builtin_bit_cast(double, ordered << 31 | (kNoColumn - entry.column));
  }
  RS_INLINE void set(Index i, Entry<float> entry) { packed[i] = pack(entry); }
  // A key of 0 comes back as that of a score of +0.
  RS_INLINE Entry<float> get(Index i, float sign) const {
    const auto both = __builtin_bit_cast(Index, packed[i]);
    const auto ordered = static_cast<std::int32_t>(both >> 31);
    const auto key = __builtin_bit_cast(float, ordered ^ (~ordered >> 31 | ~__INT32_MAX__));
    return {key == 0 ? 0 * sign : key, kNoColumn - (both & kNoColumn)};
  }

  RS_INLINE void insert(Index size, Entry<float> entry) {
    const Doubles news = splat(pack(entry));
    Doubles before = news;
    for (Index at = 0; at < size; at += kWidth) {
      const Doubles own = load(packed + at), losers = min(own, news);
      store(packed + at, max(own, shuffle<previous_lane>(before, losers)));
      before = losers;
    }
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

template <class T>
Index insert(Ranking<T> ranking, const Offer<T>& offer, Index from) {
  const auto first_at_least = array_kernels.of<T>().first_at_least;
  List<T> list;
  for (Index i = 0; i < ranking.size; ++i) list.set(i, {ranking.keys[i], ranking.columns[i]});
  for (Index i = ranking.size; i < round_up(ranking.k, kWidth); ++i)
    list.set(i, {-kInfinity<T>, kNoColumn});

  const T floor = ranking.size < ranking.k ? floor_of(offer, ranking.k) : -kInfinity<T>;
  for (Index i = from; i < offer.count; i += kChunk) {
    const Entry<T> worst = list.get(ranking.k - 1, offer.sign);
    const Vec<T> bar = splat(greater(worst.key, floor));
    if (bar[0] > kLowestKey<T>)
      i += first_at_least(offer.scores + i, offer.count - i, offer.sign, bar[0]);
    // A tie cannot win if the worst entry's column comes before all of these.
    const bool ties_lose = worst.key >= floor && !offer.listed && worst.column < offer.first + i;
    // Candidates are marked a chunk at a time, so that the insertions run without surprises.
    const Index count = lesser(kChunk, offer.count - i);
    T keys[kChunk];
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
      ranking.size = lesser(ranking.k, ranking.size + counts);
      list.insert(ranking.k, {counts ? keys[at] : -kInfinity<T>, counts ? column : kNoColumn});
    }
  }

  for (Index i = 0; i < ranking.size; ++i) {
    const Entry<T> entry = list.get(i, offer.sign);
    ranking.keys[i] = entry.key, ranking.columns[i] = entry.column;
  }
  return ranking.size;
}

}  // namespace

const RankingKernels ranking_kernels{{insert<float>}, {insert<double>}};

}  // namespace rs::RS_ISA
