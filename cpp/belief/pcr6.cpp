// Joint PCR6 hands a chosen set of mass v the part v * Πv / Σv of each conflicting choice.
#include <numeric>
#include <optional>

#include "base/buffer.hpp"
#include "base/quadrature.hpp"
#include "belief/columns.hpp"
#include "belief/shares.hpp"

namespace rs::belief {
namespace {

constexpr Index kMostTransitions = Index{1} << 26, kMostStates = Index{1} << 22;
// Enumeration recurses through the sources.
constexpr Index kMostEnumeratedSources = 256;
constexpr double kMostChoices = 2e10;

// Depth first over all sources but the largest, which one kernel call covers.
class Enumerator {
 public:
  Enumerator(const Sources& sources, const std::vector<double*>& weights, const Columns& last,
             Runner& runner)
      : sources_(sources),
        weights_(weights),
        last_(last.with(scratch_)),
        meets_(sources.size() * sources[0].words, ~Word{0}),
        pacer_(runner) {}

  // Adds Πv / Σv of each conflicting choice to the weights of its sets, and gives their total.
  double descend(Index s, Index begin, Index end, double product, double sum) {
    const FocalView source = sources_[s];
    const bool at_last = s + 2 == std::ssize(sources_);
    Word* const meet = &meets_[(s + 1) * source.words];
    double total = 0;
    for (Index i = begin; i < end; ++i) {
      intersect(meet - source.words, source[i], meet, source.words);
      const double v = source.masses[i];
      const double weight = at_last
                                ? kernel_(meet, product * v, sum + v, last_, weights_[s + 1])
                                : descend(s + 1, 0, sources_[s + 1].count, product * v, sum + v);
      weights_[s][i] += weight;
      total += weight;
      pacer_.advance(last_.count * source.words);
    }
    return total;
  }

 private:
  const Sources& sources_;
  const std::vector<double*>& weights_;
  std::vector<Word> scratch_;
  SetColumns last_;
  std::vector<Word> meets_;
  Pacer pacer_;
  decltype(BeliefKernels::conflict_weights) kernel_ = belief_kernels().conflict_weights;
};

std::vector<double> by_enumeration(const Sources& sources, double cost, Runner& runner) {
  // The second largest source goes first, to be cut into tasks, and the largest last.
  std::vector<Index> order(sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index s) { return sources[s].count; });
  std::rotate(order.begin(), order.end() - 2, order.end() - 1);
  Sources ordered;
  for (const Index s : order) ordered.push_back(sources[s]);
  const std::vector<Index> starts = offsets_of(ordered);
  const Columns last(ordered.back());
  const Index first = ordered[0].count, length = starts[sources.size() - 1] + last.count();
  const Index tasks = tasks_for(cost, first, length);
  const auto weights = sum_over_tasks(tasks, length, cost, runner, [&](Index task, double* sums) {
    std::vector<double*> of_source;
    for (const Index start : starts) of_source.push_back(sums + start);
    Enumerator(ordered, of_source, last, runner)
        .descend(0, first * task / tasks, first * (task + 1) / tasks, 1, 0);
  });
  const std::vector<Index> offsets = offsets_of(sources);
  std::vector<double> shares(offsets.back());
  for (Index k = 0; k < std::ssize(order); ++k) {
    for (Index i = 0; i < ordered[k].count; ++i) {
      shares[offsets[order[k]] + i] = ordered[k].masses[i] * weights[starts[k] + i];
    }
  }
  return shares;
}

// The intersections that each source can meet, and what its sets make of them.
struct Lattice {
  std::vector<std::vector<std::int32_t>> next;
  std::vector<SourceStage> stages;
  Index states = 0, widest = 0, transitions = 0;
};

std::optional<Lattice> lattice_of(const Sources& sources, Index most_transitions, Runner& runner) {
  const Index words = sources[0].words;
  const std::vector<Word> empty(words), everything(words, ~Word{0});
  std::vector<Word> meet(words);
  Focal reached(words);
  reached.push(empty.data(), 0.0);
  reached.push(everything.data(), 0.0);
  Lattice lattice;
  Pacer pacer(runner);
  for (const FocalView& source : sources) {
    const Index states = reached.count();
    lattice.states += states;
    lattice.widest = std::max(lattice.widest, states);
    lattice.transitions += states * source.count;
    if (lattice.transitions > most_transitions) return {};
    const bool is_last = &source == &sources.back();
    // The next source multiplies the states by its sets, so too many show before they are all made.
    const Index most_states =
        is_last ? kMostStates
                : std::min(kMostStates - lattice.states,
                           (most_transitions - lattice.transitions) / (&source + 1)->count);
    std::int32_t* next = lattice.next.emplace_back(states * source.count).data();
    lattice.stages.push_back({source.masses, next, source.count, states});
    SetTable after(words, 2 * states);
    after.find(empty.data());
    for (Index i = 0; i < states; ++i) {
      pacer.advance(source.count * words);
      for (Index f = 0; f < source.count; ++f, ++next) {
        if (!intersect(reached[i], source[f], meet.data(), words)) continue;
        *next = is_last ? 1 : static_cast<std::int32_t>(after.find(meet.data()));
      }
      if (after.focal.count() > most_states) return {};
    }
    reached = std::move(after.focal);
  }
  return lattice;
}

struct Nodes {
  std::vector<double> t, weights;
};

// Nodes go on until even the choice of every least mass has died away, so that small shares are
// right too.
Nodes nodes_for(const Sources& sources) {
  double least = 0, greatest = 0;
  for (const FocalView& source : sources) {
    const auto [low, high] = std::minmax_element(source.masses, source.masses + source.count);
    least += *low;
    greatest += *high;
  }
  Nodes nodes;
  const QuadratureNode* table = quadrature_nodes();
  for (int k = 0; k < kQuadratureNodes && table[k].t * least < 40 * greatest; ++k) {
    nodes.t.push_back(table[k].t / greatest);
    nodes.weights.push_back(table[k].weight / greatest);
  }
  return nodes;
}

std::vector<double> by_integration(const Lattice& lattice, const Nodes& nodes, Index sets,
                                   Runner& runner) {
  const BeliefKernels& kernels = belief_kernels();
  const Index count = std::ssize(nodes.t), lanes = kernels.lanes, vectors = ceil_div(count, lanes);
  const double cost = static_cast<double>(vectors * (2 * lattice.transitions + 10 * sets));
  const Index tasks = tasks_for(cost, vectors, sets);
  return sum_over_tasks(tasks, sets, cost, runner, [&](Index task, double* sums) {
    const Buffer<double> scratch(lanes * (lattice.states + 2 * lattice.widest + sets)), part(sets);
    for (Index k = task * lanes; k < count; k += tasks * lanes) {
      runner.checkpoint();
      kernels.integrate_shares(lattice.stages.data(), std::ssize(lattice.stages), &nodes.t[k],
                               &nodes.weights[k], std::min(lanes, count - k), scratch.data(),
                               part.data());
      for (Index i = 0; i < sets; ++i) sums[i] += part[i];
    }
  });
}

}  // namespace

std::vector<double> pcr6_shares(const Sources& sources, Runner& runner) {
  const Index count = std::ssize(sources), sets = offsets_of(sources).back();
  if (count == 1) return std::vector<double>(sets);
  double choices = 1, largest = 0;
  for (const FocalView& source : sources) {
    choices *= static_cast<double>(source.count);
    largest = std::max(largest, static_cast<double>(source.count));
  }
  const double cost = choices * (6 / largest + 0.25 * static_cast<double>(sources[0].words));
  if (count == 2) {
    require_pairs(sources[0].count, sources[1].count);
    return by_enumeration(sources, cost, runner);
  }
  const bool enumerable = count <= kMostEnumeratedSources && choices <= kMostChoices;
  const Nodes nodes = nodes_for(sources);
  const double per_transition = 5 + 0.25 * static_cast<double>(nodes.t.size());
  const double affordable = enumerable ? cost / per_transition - 10.0 * static_cast<double>(sets)
                                       : static_cast<double>(kMostTransitions);
  const auto most = static_cast<Index>(std::min<double>(affordable, kMostTransitions));
  if (const auto lattice = lattice_of(sources, most, runner)) {
    return by_integration(*lattice, nodes, sets, runner);
  }
  if (!enumerable) throw PastLimit("the sources' focal sets have too many different intersections");
  return by_enumeration(sources, cost, runner);
}

}  // namespace rs::belief
