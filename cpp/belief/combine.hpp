// The combination of mass functions: chooses a kernel from the rule and the sources, and runs it.
#pragma once

#include <optional>

#include "belief/mass_function.hpp"

namespace rs::belief {

enum class Rule {
  conjunctive,
  dempster,
  yager,
  dubois_prade,
  dsmh,
  pcr5,
  pcr6,
  pcr5_plus,
  pcr6_plus,
  pcr6_sequential,
  disjunctive,
  average,
  cautious
};

// What has been found impossible, for the rules that intersect.
struct Constraints {
  // The regions that are left, or null for all.
  const Word* allowed = nullptr;
  // For DSmH: named[s] has, for each set of source s, the union of the hypotheses that it names.
  std::vector<const Word*> named;
};

struct Combination {
  // It has no sets if nothing survives.
  MassFunction masses;
  // None if the rule does not find it along the way.
  std::optional<double> conflict{};
  // Whether the masses sum to less than 1, as Dubois and Prade's rule can leave them.
  bool lost = false;
};

Combination combine(Rule rule, MassFunctions sources, const Constraints& constraints,
                    Runner& runner);

}  // namespace rs::belief
