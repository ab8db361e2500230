#include "relations/links.hpp"

#include <numeric>
#include <queue>
#include <vector>

#include "base/buffer.hpp"
#include "base/disjoint_sets.hpp"
#include "kernels/relations/relations.hpp"

namespace rs::relations {
namespace {

constexpr Index kEdgesPerCheck = 1 << 16;

struct Link {
  double closeness;
  Index edge;
  std::int32_t to;

  // The closest comes first out of a heap, and then the lowest object.
  bool operator<(const Link& other) const {
    return closeness < other.closeness || (closeness == other.closeness && to > other.to);
  }
};

}  // namespace

void number_components(Runner& runner, Edges edges, Index* numbers) {
  DisjointSets sets(edges.objects);
  for (Index e = 0; e < edges.count; ++e) {
    if (e % kEdgesPerCheck == 0) runner.checkpoint();
    sets.join(edges.first[e], edges.second[e]);
  }
  sets.number(numbers);
}

void chain_edges(Runner& runner, Edges edges, const double* closeness, Index* order,
                 Index* reached_by) {
  // Each object's links are written backwards from their end, which leaves `starts` at their start.
  std::vector<Index> starts(edges.objects + 1);
  for (Index e = 0; e < edges.count; ++e) {
    if (e % kEdgesPerCheck == 0) runner.checkpoint();
    ++starts[edges.first[e]], ++starts[edges.second[e]];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Buffer<Link> links(2 * edges.count);
  for (Index e = 0; e < edges.count; ++e) {
    if (e % kEdgesPerCheck == 0) runner.checkpoint();
    links[--starts[edges.first[e]]] = {closeness[e], e, edges.second[e]};
    links[--starts[edges.second[e]]] = {closeness[e], e, edges.first[e]};
  }

  std::vector<double> best(edges.objects, kLowest<double>);
  std::vector<bool> visited(edges.objects);
  std::priority_queue<Link> frontier;
  std::int32_t first_unvisited = 0;
  for (Index p = 0; p < edges.objects; ++p) {
    if (p % 256 == 0) runner.checkpoint();
    while (visited[first_unvisited]) ++first_unvisited;
    while (!frontier.empty() && visited[frontier.top().to]) frontier.pop();
    const Link next = frontier.empty() ? Link{0, -1, first_unvisited} : frontier.top();
    if (!frontier.empty()) frontier.pop();
    order[p] = next.to;
    reached_by[p] = next.edge;
    visited[next.to] = true;
    best[next.to] = kHighest<double>;
    for (Index at = starts[next.to]; at < starts[next.to + 1]; ++at) {
      const Link& link = links[at];
      if (link.closeness > best[link.to]) {
        best[link.to] = link.closeness;
        frontier.push(link);
      }
    }
  }
}

}  // namespace rs::relations
