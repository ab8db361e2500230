#include "kernels/belief/belief.hpp"

#include "kernels/base/elementary.hpp"
#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using Word = std::uint64_t;
using Words = Vec<Word>;
using Doubles = Vec<double>;
constexpr int lanes = kLanes<double>;

// Calls visit(j, folded) for each vector of columns, where `folded` joins their intersections
// with `set` word by word. A wide set is mostly zeros, so only its other words are read.
template <class Join, class Visit>
RS_INLINE void against(const Word* set, const SetColumns& columns, Index count, Join join,
                       Visit visit) {
  constexpr int kAtOnce = 4;
  Word* const scratch = columns.scratch;
  const Word* column[kAtOnce] = {columns.words};
  Word word[kAtOnce] = {};
  int held = 0;
  bool started = false;
  const auto pass = [&]<int words>(auto then) __attribute__((always_inline)) {
    for (Index j = 0; j < count; j += lanes) {
      Words folded = started ? load(scratch + j) : Words{};
      RS_UNROLL for (int k = 0; k < words; ++k) folded =
          join(folded, load(column[k] + j) & word[k]);
      then(j, folded);
    }
  };
  for (Index w = 0; w < columns.width; ++w) {
    if (!set[w]) continue;
    if (held == kAtOnce) {
      pass.template operator()<kAtOnce>([=](Index j, Words folded) { store(scratch + j, folded); });
      started = true;
      held = 0;
    }
    column[held] = columns.words + w * columns.count;
    word[held++] = set[w];
  }
  if (held <= 1) return pass.template operator()<1>(visit);
  if (held == 2) return pass.template operator()<2>(visit);
  if (held == 3) return pass.template operator()<3>(visit);
  pass.template operator()<kAtOnce>(visit);
}

constexpr auto unite = [](Words a, Words b) { return a | b; };

RS_INLINE Words bit_counts(Words v) {
  v -= v >> 1 & 0x5555555555555555;
  v = (v & 0x3333333333333333) + (v >> 2 & 0x3333333333333333);
  v = (v + (v >> 4)) & 0x0f0f0f0f0f0f0f0f;
  v += v >> 8;
  v += v >> 16;
  return (v + (v >> 32)) & 127;
}

double meeting(const Word* set, const SetColumns& columns, Word* met) {
  const double* const masses = columns.masses;
  Doubles missed{};
  Word bits = 0;
  against(set, columns, columns.count, unite, [&](Index j, Words common) {
    const auto misses = common == 0;
    missed += misses ? load(masses + j) : Doubles{};
    const Word found = lanes_at_least(misses ? Doubles{} : splat(1.0), splat(1.0));
    bits = (j & 63 ? bits : 0) | found << (j & 63);
    met[j >> 6] = bits;
  });
  return sum_lanes(missed);
}

double conflict_weights(const Word* set, double product, double sum, const SetColumns& columns,
                        double* weights) {
  const double* const masses = columns.masses;
  Doubles total{};
  against(set, columns, columns.count, unite, [&](Index j, Words common) {
    const Doubles mass = load(masses + j);
    const Doubles weight = common == 0 ? product * (mass / (sum + mass)) : Doubles{};
    store(weights + j, load(weights + j) + weight);
    total += weight;
  });
  return sum_lanes(total);
}

void inner_products(SetMetric metric, const Word* set, double size, const SetColumns& columns,
                    const double* sizes, Index count, double* out) {
  // Whole numbers pass between words and doubles through the low bits of 2^52.
  const Doubles shifter = splat(0x1p52);
  const auto add_bits = [](Words sum, Words common) { return sum + bit_counts(common); };
  against(set, columns, count, add_bits, [&](Index j, Words shared) {
    const Doubles common = (Doubles)(shared | (Words)shifter) - shifter;
    const Doubles either = size + load(sizes + j) - common;
    if (metric == SetMetric::jousselme) {
      store(out + j, either == 0 ? splat(0.5) : 0.5 * common / either);
    } else {
      const auto power = (Doubles)((Words)(max(1023 - either, Doubles{}) + shifter) << 52);
      store(out + j, power * (common == 0 ? splat(2.0 / 3) : splat(4.0 / 3)));
    }
  });
}

// The sum over i of left(i) * right(i); each takes a function that loads from an array.
template <class Left, class Right>
RS_INLINE double sum_of_products(Index count, Left left, Right right) {
  Doubles sums[4]{};
  Index i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    RS_UNROLL for (int v = 0; v < 4; ++v) {
      const auto at = [&](const double* array) { return load(array + i + v * lanes); };
      sums[v] = fma(left(at), right(at), sums[v]);
    }
  }
  for (; i < count; i += lanes) {
    const Index width = lesser<Index>(lanes, count - i);
    const auto at = [&](const double* array) { return load_first(array + i, width); };
    sums[0] = fma(left(at), right(at), sums[0]);
  }
  return sum_lanes(sums[0] + sums[1] + (sums[2] + sums[3]));
}

double dot(const double* a, const double* b, Index count) {
  return sum_of_products(count, [=](auto at) { return at(a); }, [=](auto at) { return at(b); });
}

double gap_dot(const double* a, const double* b, const double* c, const double* d, Index count) {
  return sum_of_products(
      count, [=](auto at) { return at(a) - at(b); }, [=](auto at) { return at(c) - at(d); });
}

// Turns a source's masses m into chances proportional to m exp(-t m); gives the log of their sum.
RS_INLINE Doubles tilt(const SourceStage& stage, Doubles t, Doubles* chances) {
  double least = 1;
  for (Index f = 0; f < stage.count; ++f) least = lesser(least, stage.masses[f]);
  Doubles sum{};
  for (Index f = 0; f < stage.count; ++f) {
    sum += chances[f] = stage.masses[f] * exp(t * (least - stage.masses[f]));
  }
  for (Index f = 0; f < stage.count; ++f) chances[f] /= sum;
  return log(sum) - t * least;
}

// A lane is a node. Going forward, `reached` is the chance of each intersection; going back,
// `doomed` is the chance that it ends empty.
void integrate_shares(const SourceStage* stages, Index sources, const double* nodes,
                      const double* weights, Index count, double* scratch, double* shares) {
  Index sets = 0, widest = 2;
  for (Index s = 0; s < sources; ++s) {
    sets += stages[s].count;
    widest = greater(widest, stages[s].states);
  }
  Doubles *doomed = reinterpret_cast<Doubles*>(scratch), *earlier = doomed + widest;
  Doubles *chances = earlier + widest, *reached = chances + sets;

  const Doubles t = load_first(nodes, count);
  Doubles log_scale{};
  for (Index s = 0; s < sources; chances += stages[s++].count) {
    log_scale += tilt(stages[s], t, chances);
  }
  const Doubles scale = load_first(weights, count) * exp(log_scale);
  for (Index f = 0; f < sets; ++f) shares[f] = 0;
  if (!any(scale)) return;

  chances -= sets;
  reached[0] = Doubles{};
  reached[1] = splat(1.0);
  for (const SourceStage* stage = stages; stage < stages + sources - 1; ++stage) {
    const Index choices = stage->count;
    Doubles* const after = reached + stage->states;
    for (Index i = 0; i < stage[1].states; ++i) after[i] = Doubles{};
    for (Index i = 0; i < stage->states; ++i) {
      const std::int32_t* next = stage->next + i * choices;
      const Doubles chance = reached[i];
      for (Index f = 0; f < choices; ++f) after[next[f]] = fma(chance, chances[f], after[next[f]]);
    }
    reached = after;
    chances += choices;
  }

  doomed[0] = splat(1.0);
  doomed[1] = Doubles{};
  shares += sets;
  for (Index s = sources - 1; s >= 0; --s) {
    const SourceStage& stage = stages[s];
    const Index choices = stage.count;
    shares -= choices;
    for (Index i = 0; i < stage.states; ++i) earlier[i] = Doubles{};
    // A few sets at a time, so that their sums stay in registers.
    constexpr int kGroup = 4;
    for (Index first = 0; first < choices; first += kGroup) {
      Doubles conflict[kGroup]{}, chance[kGroup];
      Index choice[kGroup];
      RS_UNROLL for (int g = 0; g < kGroup; ++g) {
        choice[g] = lesser(first + g, choices - 1);
        chance[g] = first + g < choices ? chances[choice[g]] : Doubles{};
      }
      for (Index i = 0; i < stage.states; ++i) {
        Doubles sum = earlier[i];
        RS_UNROLL for (int g = 0; g < kGroup; ++g) {
          const Doubles ends_empty = doomed[stage.next[i * choices + choice[g]]];
          conflict[g] = fma(reached[i], ends_empty, conflict[g]);
          sum = fma(chance[g], ends_empty, sum);
        }
        earlier[i] = sum;
      }
      for (int g = 0; g < kGroup && first + g < choices; ++g) {
        shares[first + g] = sum_lanes(scale * stage.masses[first + g] * chance[g] * conflict[g]);
      }
    }
    Doubles* const spare = doomed;
    doomed = earlier;
    earlier = spare;
    if (s == 0) break;
    reached -= stages[s - 1].states;
    chances -= stages[s - 1].count;
  }
}

}  // namespace

const BeliefKernels belief_kernels{meeting, conflict_weights, inner_products, dot,
                                   gap_dot, integrate_shares, lanes};

}  // namespace rs::RS_ISA
