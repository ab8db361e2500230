// Sorting wide sets without comparing or moving them.
#pragma once

#include <numeric>

#include "base/buffer.hpp"
#include "belief/focal.hpp"

namespace rs::belief {

struct KeyedSet {
  Word key;
  Index number;
};

// Ascending order for distinct sets, where word_of(i, w) is word w of set i.
//
// A key is a set's length in bits and then its leading bits. Sets are dealt into ranges of keys
// until few are together, and those with equal keys get new ones from the bits that follow.
template <class WordOf>
Buffer<KeyedSet> order_of_sets(Index count, Index words, const WordOf& word_of, Runner& runner) {
  constexpr int kLeadingBits = 44, kMostDigit = 12;
  constexpr Index kFew = 16;
  Buffer<KeyedSet> order(count), spare(count);
  // From the bits of each set that lie below `limit`.
  const auto give_keys = [&](KeyedSet* begin, KeyedSet* end, Index limit) {
    const Word mask = ~Word{0} >> (-limit & 63);
    for (KeyedSet* set = begin; set < end; ++set) {
      Index w = (limit - 1) / 64;
      Word top = word_of(set->number, w) & mask;
      while (!top && w > 0) top = word_of(set->number, --w);
      const int width = std::bit_width(top);
      const Word below = w > 0 && width < 64 ? word_of(set->number, w - 1) >> width : 0;
      const Word leading = width ? top << (64 - width) | below : 0;
      set->key = static_cast<Word>(64 * w + width) << kLeadingBits | leading >> (64 - kLeadingBits);
    }
  };
  for (Index i = 0; i < count; ++i) order[i].number = i;
  give_keys(order.data(), order.data() + count, 64 * words);

  std::vector<std::pair<KeyedSet*, KeyedSet*>> pending{{order.data(), order.data() + count}};
  const auto break_tie = [&](KeyedSet* begin, KeyedSet* end) {
    const Index limit = static_cast<Index>(begin->key >> kLeadingBits) - kLeadingBits;
    if (limit <= 0) return;
    give_keys(begin, end, limit);
    pending.emplace_back(begin, end);
  };
  // For sets that are each near their place.
  const auto finish = [&](KeyedSet* begin, KeyedSet* end) {
    bool tied = false;
    for (KeyedSet* next = begin + 1; next < end; ++next) {
      const KeyedSet moving = *next;
      if (next[-1].key < moving.key) continue;
      KeyedSet* to = next;
      for (; to > begin && to[-1].key > moving.key; --to) *to = to[-1];
      tied |= to > begin && to[-1].key == moving.key;
      *to = moving;
    }
    for (KeyedSet* run = begin; tied && begin < end; begin = run) {
      while (run < end && run->key == begin->key) ++run;
      if (run - begin > 1) break_tie(begin, run);
    }
  };
  std::vector<std::uint32_t> starts;
  Pacer pacer(runner);
  while (!pending.empty()) {
    const auto [begin, end] = pending.back();
    pending.pop_back();
    pacer.advance(end - begin);
    if (end - begin <= kFew) {
      finish(begin, end);
      continue;
    }
    Word least = begin->key, greatest = least;
    for (const KeyedSet* set = begin; set < end; ++set) {
      least = std::min(least, set->key);
      greatest = std::max(greatest, set->key);
    }
    if (least == greatest) {
      break_tie(begin, end);
      continue;
    }
    const int digit = std::min<int>(std::bit_width(static_cast<Word>(end - begin)), kMostDigit);
    const int shift = std::max(static_cast<int>(std::bit_width(greatest - least)) - digit, 0);
    starts.assign(((greatest - least) >> shift) + 1, 0);
    for (const KeyedSet* set = begin; set < end; ++set) ++starts[(set->key - least) >> shift];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::uint32_t{0});
    for (const KeyedSet* set = begin; set < end; ++set) {
      spare[starts[(set->key - least) >> shift]++] = *set;
    }
    std::copy_n(spare.data(), end - begin, begin);
    // Crowded ranges are dealt again, and those between them are finished together.
    Index done = 0, start = 0;
    for (const Index stop : starts) {
      if (stop - start > kFew) {
        finish(begin + done, begin + start);
        pending.emplace_back(begin + start, begin + stop);
        done = stop;
      }
      start = stop;
    }
    finish(begin + done, end);
  }
  return order;
}

}  // namespace rs::belief
