#include "belief/forecast.hpp"

#include <cmath>
#include <random>

#include "belief/dense.hpp"

namespace rs::belief {
namespace {

// A first look with this many draws spares most small jobs the full sample.
constexpr Index kPilotDraws = 128;

Index draws_for(Index words) { return static_cast<Index>(24 * std::sqrt(most_sets(words))); }

// `tally` holds how often each result was drawn. Says whether many came only once.
bool judge(const Focal& tally, Index draws) {
  const auto once = static_cast<double>(std::ranges::count(tally.masses, 1.0));
  const double twice = std::pow(std::sqrt(std::ranges::count(tally.masses, 2.0)) + 6, 2);
  if (once * once > 2 * twice * static_cast<double>(most_sets(tally.words))) {
    refuse_sets(tally.words);
  }
  return 4 * once > static_cast<double>(draws);
}

// The first source after which the sample is not varied, or their number. Sources before `first`
// are not judged.
Index follow(const Sources& sources, Index first, Index draws, Runner& runner) {
  const Index words = sources[0].words;
  std::mt19937_64 random;
  std::vector<Word> meets(draws * words, ~Word{0});
  Pacer pacer(runner);
  for (Index s = 0; s < std::ssize(sources); ++s) {
    SetTable tally(words, s < first ? 0 : draws);
    for (Index k = 0; k < draws; ++k) {
      pacer.advance(words);
      Word* const meet = &meets[k * words];
      intersect(meet, sources[s][random() % sources[s].count], meet, words);
      if (s >= first) tally.add(meet, 1.0);
    }
    if (s >= first && !judge(tally.focal, draws)) return s;
  }
  return std::ssize(sources);
}

}  // namespace

void foresee_pairs(Index left, Index right, Index words,
                   const std::function<const Word*(Index, Index)>& result, Runner& runner) {
  if (left * right <= most_sets(words)) return;
  const Index draws = draws_for(words);
  std::mt19937_64 random;
  SetTable tally(words, draws);
  Pacer pacer(runner);
  for (Index k = 0; k < draws; ++k) {
    pacer.advance(words);
    const Index i = random() % left;
    tally.add(result(i, random() % right), 1.0);
  }
  judge(tally.focal, draws);
}

Index foresee_conjunction(const Sources& sources, Index regions, Runner& runner) {
  const Index words = sources[0].words, count = std::ssize(sources);
  if (regions <= kMostDenseRegions) return count;
  Index first = 0;
  for (Index choices = 1; (choices *= sources[first].count) <= most_sets(words);) {
    if (++first == count) return count;
  }
  first = std::max<Index>(first, 1);
  if (follow(sources, first, kPilotDraws, runner) == first) return first;
  return follow(sources, first, draws_for(words), runner);
}

}  // namespace rs::belief
