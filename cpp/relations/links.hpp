// Clusters of a graph that is given as a list of undirected edges.
#pragma once

#include "base/parallel.hpp"

namespace rs::relations {

// Edge e joins the objects first[e] and second[e], which are below `objects`.
struct Edges {
  const std::int32_t *first, *second;
  Index count, objects;
};

// Numbers the connected components from 0, in order of first appearance.
void number_components(Runner& runner, Edges edges, Index* numbers);

// The order of chain.hpp, with the same choice among ties, and the edge by which each object is
// reached. That is -1 for the first object of a component.
void chain_edges(Runner& runner, Edges edges, const double* closeness, Index* order,
                 Index* reached_by);

}  // namespace rs::relations
