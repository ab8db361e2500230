#include "belief/meets.hpp"

#include <sys/mman.h>

#include "belief/set_order.hpp"

namespace rs::belief {
namespace {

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

}  // namespace

inline Word MeetTable::hash_of(const Word* left, const Word* right) const {
  return Slots::hash(words_, [=](Index w) { return left[w] & right[w]; });
}

inline void MeetTable::add(Meet meet, Word hash) {
  const Index number = slots_.find(hash, [&](Index known) {
    const Meet& other = meets_[known];
    Word differing = 0;
    for (Index w = 0; w < words_; ++w) {
      differing |= (meet.left[w] & meet.right[w]) ^ (other.left[w] & other.right[w]);
    }
    return differing == 0;
  });
  if (number < std::ssize(meets_)) {
    meets_[number].mass += meet.mass;
    return;
  }
  if (meets_.size() == meets_.capacity()) reserve_huge(meets_, 4 * number + 1024);
  meets_.push_back(meet);
}

void MeetTable::add(const Word* set, double mass, FocalView others,
                    const std::vector<Word>& chosen) {
  hashes_.resize(others.count);
  Word* const hashes = hashes_.data();
  // The slots of a large table are fetched while the other hashes are found.
  for_each_bit(chosen.data(), std::ssize(chosen),
               [&](Index j) { slots_.prefetch(hashes[j] = hash_of(set, others[j])); });
  for_each_bit(chosen.data(), std::ssize(chosen),
               [&](Index j) { add({set, others[j], mass * others.masses[j]}, hashes[j]); });
}

void MeetTable::add(FocalView focal) {
  for (Index i = 0; i < focal.count; ++i) {
    if (focal.masses[i] == 0) continue;
    add({focal[i], focal[i], focal.masses[i]}, hash_of(focal[i], focal[i]));
  }
}

Focal MeetTable::tidied(Runner& runner) const {
  constexpr Index kBlock = 128;
  const Index count = std::ssize(meets_), words = words_;
  const Meet* const meets = meets_.data();
  const std::vector<KeyedSet> order = order_of_sets(
      count, words, [=](Index i, Index w) { return meets[i].left[w] & meets[i].right[w]; }, runner);
  Focal focal(words);
  reserve_huge(focal.sets, count * words);
  reserve_huge(focal.masses, count);
  Pacer pacer(runner);
  // Each block is written while the zeros that it starts with are still in the cache.
  for (Index begin = 0; begin < count; begin += kBlock) {
    const Index end = std::min(begin + kBlock, count);
    pacer.advance(kBlock * words);
    focal.resize(end);
    for (Index k = begin; k < end; ++k) {
      __builtin_prefetch(meets + order[std::min(k + 16, count - 1)].number);
      const auto [left, right, mass] = meets[order[k].number];
      Word* __restrict const row = focal[k];
      for (Index w = 0; w < words; ++w) row[w] = left[w] & right[w];
      focal.masses[k] = mass;
    }
  }
  return focal;
}

}  // namespace rs::belief
