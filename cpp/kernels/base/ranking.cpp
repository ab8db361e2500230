#include "kernels/base/ranking.hpp"

#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

// Keys are widened to doubles, to line up with their columns.
using Keys = Vec<double>;
using Columns = Vec<Index>;
constexpr int kWidth = kLanes<double>;
constexpr Index kNoColumn = __INT64_MAX__;

constexpr int previous_lane(int lane) { return kWidth - 1 + lane; }

struct List {
  Keys keys[kLongestRanking / kWidth];
  Columns columns[kLongestRanking / kWidth];

  // Each entry that loses to the new one gives way to it or to its own predecessor.
  RS_INLINE void insert(Index vectors, double key, Index column) {
    const Keys new_keys = splat(key);
    const Columns new_columns = splat(column);
    Keys keys_before = new_keys;
    Columns columns_before = new_columns;
    for (Index v = 0; v < vectors; ++v) {
      const Keys k = keys[v];
      const Columns c = columns[v];
      const auto stays = (k > new_keys) | ((k == new_keys) & (c < new_columns));
      const Keys lesser_keys = stays ? new_keys : k;
      const Columns lesser_columns = stays ? new_columns : c;
      keys[v] = stays ? k : shuffle<previous_lane>(keys_before, lesser_keys);
      columns[v] = stays ? c : shuffle<previous_lane>(columns_before, lesser_columns);
      keys_before = lesser_keys;
      columns_before = lesser_columns;
    }
  }
};

template <class T>
RS_INLINE Vec<T> keys_of(Vec<T> scores, T sign) {
  return scores == scores ? max(scores * sign, splat(kLowestKey<T>)) : splat(-kInfinity<T>);
}

// A key that k scores of the offer reach even without the skipped one, or minus infinity. It is
// the (k + 1)-th of the maxima of 2k groups, and spares an empty list most of its insertions.
template <class T>
T floor_of(const Offer<T>& offer, Index k) {
  constexpr int lanes = kLanes<T>;
  const Index vectors = ceil_div(2 * k, lanes), groups = vectors * lanes;
  if (offer.count < 3 * groups) return -kInfinity<T>;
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
  using Narrow = Vec<T, kWidth>;
  const auto first_at_least = array_kernels.of<T>().first_at_least;
  const Index vectors = ceil_div(ranking.k, kWidth), last = ranking.k - 1;
  List list;
  for (Index v = 0; v < vectors; ++v) {
    const Index at = v * kWidth,
                count = greater<Index>(0, lesser<Index>(kWidth, ranking.size - at));
    const Vec<T> keys = load_first(ranking.keys + at, count, -kInfinity<T>);
    Narrow narrow;
    __builtin_memcpy(&narrow, &keys, sizeof narrow);
    list.keys[v] = __builtin_convertvector(narrow, Keys);
    list.columns[v] = load_first(ranking.columns + at, count, kNoColumn);
  }

  // Candidates are gathered a batch at a time, so that the insertions run without surprises.
  constexpr Index batch = 16;
  T keys[batch + kLanes<T>];
  Index columns[batch + kLanes<T>];
  const T floor = ranking.size < ranking.k ? floor_of(offer, ranking.k) : -kInfinity<T>;
  for (Index i = from; i < offer.count;) {
    const auto worst = static_cast<T>(list.keys[last / kWidth][last % kWidth]);
    const Vec<T> bar = splat(greater(worst, floor));
    // A tie cannot win if the worst entry's column comes before all of these.
    const bool ties_lose = worst >= floor && !offer.listed &&
                           list.columns[last / kWidth][last % kWidth] < offer.first + i;
    Index found = 0;
    for (; i < offer.count && found < batch; i += kLanes<T>) {
      if (bar[0] > kLowestKey<T>) {
        i += first_at_least(offer.scores + i, offer.count - i, offer.sign, bar[0]);
      }
      const Index width = lesser<Index>(kLanes<T>, offer.count - i);
      const Vec<T> v = keys_of(load_first(offer.scores + i, width), offer.sign);
      unsigned lanes = ties_lose ? ~lanes_at_least(bar, v) : lanes_at_least(v, bar);
      for (lanes &= (1u << width) - 1; lanes; lanes &= lanes - 1) {
        keys[found] = v[__builtin_ctz(lanes)];
        columns[found] = offer.column(i + __builtin_ctz(lanes));
        found += columns[found] != offer.skipped;
      }
    }
    ranking.size = lesser(ranking.k, ranking.size + found);
    const Index used = ceil_div(ranking.size, kWidth);
    for (Index c = 0; c < found; ++c) list.insert(used, keys[c], columns[c]);
  }

  for (Index at = 0; at < ranking.size; at += kWidth) {
    const Index count = lesser<Index>(kWidth, ranking.size - at);
    const Narrow narrow = __builtin_convertvector(list.keys[at / kWidth], Narrow);
    Vec<T> wide{};
    __builtin_memcpy(&wide, &narrow, sizeof narrow);
    store_first(ranking.keys + at, wide, count);
    store_first(ranking.columns + at, list.columns[at / kWidth], count);
  }
  return ranking.size;
}

}  // namespace

const RankingKernels ranking_kernels{{insert<float>}, {insert<double>}};

}  // namespace rs::RS_ISA
