// Intersections of wide sets, each kept as the pair that gave it. They are written out only once,
// in their final order.
#pragma once

#include "belief/focal.hpp"

namespace rs::belief {

// The sets that it is given must outlive it.
class MeetTable {
 public:
  MeetTable(Index words, Index expected) : words_(words), slots_(expected, words) {}

  // Adds mass * others.masses[j] to the intersection of `set` and others[j], for each bit j of
  // `chosen`.
  void add(const Word* set, double mass, FocalView others, const std::vector<Word>& chosen);
  // Adds each set that has mass as it is.
  void add(FocalView focal);

  Focal tidied(Runner& runner) const;

 private:
  struct Meet {
    const Word *left, *right;
    double mass;
  };

  Word hash_of(const Word* left, const Word* right) const;
  void add(Meet meet, Word hash);

  Index words_;
  Slots slots_;
  std::vector<Meet> meets_;
  std::vector<Word> hashes_;
};

}  // namespace rs::belief
