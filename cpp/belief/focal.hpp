// Focal sets as bitsets of any width, with their masses.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "base/views.hpp"
#include "belief/extended.hpp"

namespace rs::belief {

// Region r is bit r % 64 of word r / 64. Sets are ordered as the numbers that they spell.
using Word = std::uint64_t;

// The message says which stated limit a job passes; the caller adds the remedy.
struct PastLimit : std::length_error {
  using std::length_error::length_error;
};

// A mass in the range of a double is kept as one. Where some are not, there are `depths` too, and
// `masses` are then mantissas: code that reads them directly must be given rounded masses.
struct FocalView {
  const Word* sets;
  const double* masses;
  Index count, words;
  const Index* depths = nullptr;

  const Word* operator[](Index i) const { return sets + i * words; }
  Extended mass(Index i) const { return {masses[i], depths ? depths[i] : 0}; }
  double value(Index i) const { return depths ? static_cast<double>(mass(i)) : masses[i]; }
  FocalView from(Index i) const {
    return {sets + i * words, masses + i, count - i, words, depths ? depths + i : nullptr};
  }
};
using Sources = std::vector<FocalView>;

struct Focal {
  explicit Focal(Index width) : words(width) {}

  Index words;
  std::vector<Word> sets;
  std::vector<double> masses;
  std::vector<Index> depths;

  Index count() const { return static_cast<Index>(masses.size()); }
  FocalView view() const {
    return {sets.data(), masses.data(), count(), words, depths.empty() ? nullptr : depths.data()};
  }
  bool operator==(const Focal&) const = default;
  Word* operator[](Index i) { return sets.data() + i * words; }
  void set(Index i, Extended mass) {
    const auto value = static_cast<double>(mass);
    // A subnormal double would lose digits, unless the mass is just that.
    const bool plain = mass.depth < 2 || value >= std::numeric_limits<double>::min() ||
                       (value > 0 && Extended(value).mantissa == mass.mantissa);
    masses[i] = plain ? value : mass.mantissa;
    if (!plain) depths.resize(masses.size());
    if (!depths.empty()) depths[i] = plain ? 0 : mass.depth;
  }
  void push(const Word* bits, double mass) {
    for (Index w = 0; w < words; ++w) sets.push_back(bits[w]);
    masses.push_back(mass);
    if (!depths.empty()) depths.push_back(0);
  }
  void push(const Word* bits, Extended mass) {
    push(bits, mass.mantissa);
    if (mass.depth) set(count() - 1, mass);
  }
  void resize(Index size) {
    sets.resize(size * words);
    masses.resize(size);
    if (!depths.empty()) depths.resize(size);
  }
};

inline std::vector<Word> all_of(Index regions) {
  std::vector<Word> all(ceil_div(regions, 64), ~Word{0});
  all.back() >>= -regions & 63;
  return all;
}

inline Index size_of(const Word* set, Index words) {
  Index size = 0;
  for (Index w = 0; w < words; ++w) size += std::popcount(set[w]);
  return size;
}

inline bool is_empty(const Word* set, Index words) {
  return std::all_of(set, set + words, [](Word word) { return word == 0; });
}

inline bool same(const Word* a, const Word* b, Index words) {
  return words == 1 ? *a == *b : std::equal(a, a + words, b);
}

inline bool precedes(const Word* a, const Word* b, Index words) {
  while (--words > 0 && a[words] == b[words]) continue;
  return a[words] < b[words];
}

// Says whether the intersection holds anything.
inline bool intersect(const Word* a, const Word* b, Word* meet, Index words) {
  Word any = 0;
  for (Index w = 0; w < words; ++w) any |= meet[w] = a[w] & b[w];
  return any != 0;
}

template <class Visit>
void for_each_bit(const Word* set, Index words, const Visit& visit) {
  for (Index w = 0; w < words; ++w) {
    for (Word left = set[w]; left; left &= left - 1) visit(64 * w + std::countr_zero(left));
  }
}

// The limit on the focal sets of that width that a combination may make, and its error.
inline Index most_sets(Index words) { return std::min(Index{1} << 23, (Index{1} << 26) / words); }
[[noreturn]] void refuse_sets(Index words);

// Numbers distinct sets of that many words in order of arrival. The caller keeps the sets.
class Slots {
 public:
  Slots(Index expected, Index words);

  template <class WordOf>
  static Word hash(Index words, const WordOf& word_of) {
    Word hash = 0;
#pragma GCC unroll 4
    for (Index w = 0; w < words; ++w) hash = (std::rotl(hash, 29) ^ word_of(w)) * kScramble;
    return (hash ^ hash >> 32) * kScramble & ~kNumberBits;
  }
  void prefetch(Word hash) const { __builtin_prefetch(&slots_[hash >> shift_]); }
  // The number for which `is_it` holds, or else a new one.
  template <class IsIt>
  Index find(Word hash, const IsIt& is_it) {
    for (Word at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      const Word slot = slots_[at];
      if (!slot) {
        slots_[at] = hash | static_cast<Word>(++count_);
        if (count_ > room_) grow();
        return count_ - 1;
      }
      const auto number = static_cast<Index>(slot & kNumberBits) - 1;
      if ((slot & ~kNumberBits) == hash && is_it(number)) return number;
    }
  }

 private:
  static constexpr Word kScramble = 0x9e3779b97f4a7c15, kNumberBits = 0xffffffff;

  void grow();

  // A set's hash, which has no lower half, and there its number plus one.
  std::vector<Word> slots_;
  int shift_;
  Index words_, room_, count_ = 0;
};

// Distinct sets in order of arrival, with a mass for each.
class SetTable {
 public:
  explicit SetTable(Index words, Index expected = 8) : focal(words), slots_(expected, words) {}

  Index find(const Word* set) {
    const Index words = focal.words;
    const Index number = slots_.find(Slots::hash(words, [=](Index w) { return set[w]; }),
                                     [&](Index known) { return same(focal[known], set, words); });
    if (number == focal.count()) focal.push(set, 0.0);
    return number;
  }
  // For a table that is given no extended masses.
  void add(const Word* set, double mass) {
    const Index number = find(set);
    focal.masses[number] += mass;
  }
  void add(const Word* set, Extended mass) {
    const Index number = find(set);
    focal.set(number, focal.view().mass(number) + mass);
  }

  Focal focal;

 private:
  Slots slots_;
};

// Polls for Ctrl-C from a serial loop, about once in a million steps.
class Pacer {
 public:
  explicit Pacer(Runner& runner) : runner_(runner) {}
  void advance(Index steps) {
    if ((steps_ += steps) < (1 << 20)) return;
    steps_ = 0;
    runner_.checkpoint();
  }

 private:
  Runner& runner_;
  Index steps_ = 0;
};

// Puts distinct sets on `regions` regions in ascending order, and drops those without mass.
void tidy(Focal& focal, Index regions, Runner& runner);

// All the sets of `parts`, tidy, with the masses of equal ones added and multiplied by `weight`.
Focal collect(const Sources& parts, double weight, Index regions, Runner& runner);

// For a `set` that is empty and new, or the last of the order.
void add_to_end(Focal& focal, const Word* set, Extended mass);

// a + factor * b, for sets in ascending order and rounded masses.
Focal merge(FocalView a, FocalView b, double factor = 1);

// The sum of term(i), in blocks, which keeps the rounding error of millions of terms small.
template <class Term>
auto sum_of(Index count, const Term& term) {
  constexpr Index block = 1024;
  decltype(term(0)) sum{};
  for (Index i = 0; i < count; i += block) {
    const Index end = std::min(i + block, count);
    decltype(sum) parts[4]{};
    Index j = i;
    for (; j + 4 <= end; j += 4) {
      for (int k = 0; k < 4; ++k) parts[k] += term(j + k);
    }
    for (; j < end; ++j) parts[0] += term(j);
    sum += (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
  return sum;
}

Extended total(FocalView focal);

// Makes the masses sum to 1, if there are any.
void normalise(Focal& focal);

// Makes every mass a plain double, which may be 0.
void round_masses(Focal& focal);

}  // namespace rs::belief
