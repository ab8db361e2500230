// Intersections of wide sets, each kept as the pair that gave it. They are written out only once,
// in their final order.
#pragma once

#include <sys/mman.h>

#include "belief/set_order.hpp"

namespace rs::belief {

// Faults on small fresh pages would take longer than all the arithmetic.
template <class T>
void reserve_huge(std::vector<T>& vector, Index size) {
  vector.reserve(size);
#ifdef MADV_HUGEPAGE
  constexpr Index page = Index{2} << 20;
  const Index begin = round_up(reinterpret_cast<Index>(vector.data()), page);
  const Index end = reinterpret_cast<Index>(vector.data() + size) / page * page;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

// `Width` is the number of words: an Index, or a constant that unrolls the loops over them. The
// sets that the table is given must outlive it.
template <class Width>
class MeetTable {
 public:
  MeetTable(Width words, Index expected) : words_(words), slots_(expected, words) {
    reserve_huge(meets_, std::min(expected, kMostReserved));
  }

  // Adds mass * others.masses[j] to the intersection of `set` and others[j], for each bit j of
  // `chosen`.
  void add(const Word* set, double mass, FocalView others, const std::vector<Word>& chosen) {
    hashes_.resize(others.count);
    Word* const hashes = hashes_.data();
    const Width words = words_;
    // The slots of a large table are fetched while the other hashes are found.
    for_each_bit(chosen.data(), std::ssize(chosen), [&](Index j) {
      slots_.prefetch(hashes[j] = hash_of(set, others.sets + j * words, words));
    });
    for_each_bit(chosen.data(), std::ssize(chosen), [&](Index j) {
      add({set, others.sets + j * words, mass * others.masses[j]}, hashes[j]);
    });
  }

  // Adds each set that has mass as it is.
  void add(FocalView focal) {
    for (Index i = 0; i < focal.count; ++i) {
      if (focal.masses[i] == 0) continue;
      add({focal[i], focal[i], focal.masses[i]}, hash_of(focal[i], focal[i], words_));
    }
  }

  Focal tidied(Runner& runner) const {
    constexpr Index kBlock = 128;
    const Index count = std::ssize(meets_);
    const Width words = words_;
    const Meet* const meets = meets_.data();
    const auto word_of = [=](Index i, Index w) { return meets[i].left[w] & meets[i].right[w]; };
    const Buffer<KeyedSet> order = order_of_sets(count, words, word_of, runner);
    Focal focal(words);
    reserve_huge(focal.sets, count * words);
    reserve_huge(focal.masses, count);
    Word* const sets = focal.sets.data();
    double* const masses = focal.masses.data();
    Pacer pacer(runner);
    // Each block is written while the zeros that it starts with are still in the cache.
    for (Index begin = 0; begin < count; begin += kBlock) {
      const Index end = std::min(begin + kBlock, count);
      pacer.advance(kBlock * words);
      for (Index k = begin; k < end; ++k) __builtin_prefetch(meets + order[k].number);
      focal.resize(end);
      for (Index k = begin; k < end; ++k) {
        const Meet meet = meets[order[k].number];
        write(meet.left, meet.right, sets + k * words, words);
        masses[k] = meet.mass;
      }
    }
    return focal;
  }

 private:
  static constexpr Index kMostReserved = Index{1} << 21;

  struct Meet {
    const Word *left, *right;
    double mass;
  };

  static Word hash_of(const Word* left, const Word* right, Width words) {
    return Slots::hash(words, [=](Index w) { return left[w] & right[w]; });
  }

  static void write(const Word* left, const Word* right, Word* __restrict to, Width words) {
    for (Index w = 0; w < words; ++w) to[w] = left[w] & right[w];
  }

  [[gnu::always_inline]] void add(Meet meet, Word hash) {
    bool known = false;
    slots_.find(hash, [&](Index number) {
      Meet& other = meets_[number];
      Word differing = 0;
      for (Index w = 0; w < words_; ++w) {
        differing |= (meet.left[w] & meet.right[w]) ^ (other.left[w] & other.right[w]);
      }
      if ((known = differing == 0)) other.mass += meet.mass;
      return known;
    });
    if (!known) meets_.push_back(meet);
  }

  Width words_;
  Slots slots_;
  std::vector<Meet> meets_;
  std::vector<Word> hashes_;
};

}  // namespace rs::belief
