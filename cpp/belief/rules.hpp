// The combination rules. Sources are tidy, and so are results.
#pragma once

#include "belief/conjunction.hpp"

namespace rs::belief {

// Where the product of sets that do not meet goes.
enum class Fallback { empty, nowhere, whole, chosen_union, named_union };

// The rules that intersect the sources within the regions `allowed`. For `named_union`, named[s]
// has, for each set of source s, the union of the hypotheses that it names.
Combined intersect_or(Fallback fallback, const Sources& sources, const Word* allowed,
                      const std::vector<const Word*>& named, Index regions, Runner& runner);

Focal disjoin(const Sources& sources, Index regions, Runner& runner);

Focal average(const Sources& sources, Index regions, Runner& runner);

// Each source must give mass to the whole frame.
Focal cautious(const Sources& sources, Index regions, Runner& runner);

// The rules of proportional conflict redistribution. No source may hold the empty set, and masses
// are rounded, going in and coming out: these rules never let a faint mass take over.
struct Proportions {
  bool by_product;        // PCR5 rather than PCR6
  bool strike_supersets;  // the "plus" rules
};
Combined redistribute(Proportions proportions, const Sources& sources, Index regions,
                      Runner& runner);

Focal redistribute_in_turn(const Sources& sources, Index regions, Runner& runner);

}  // namespace rs::belief
