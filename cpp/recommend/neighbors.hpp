// Each query's most similar neighbours among those that have a rating for it.
#pragma once

#include "base/parallel.hpp"
#include "base/views.hpp"

namespace rs::recommend {

// Query q looks along similarity[rows[q]] at the columns that row lists[q] of the ratings has,
// but for column own[q]. A negative row or list has no neighbours.
struct Queries {
  const Index *rows, *lists, *own;
  Index count;
};

// Best first: positions among the ratings' entries and similarities, then -1 and 0.
template <class Entry, class Similarity>
struct NeighborsOf {
  Matrix<Entry> entries;
  Matrix<Similarity> similarities;
};
using Neighbors = NeighborsOf<std::int32_t, float>;

// Only similarities of at least `least`, which is positive, count. Ties go to the lower column.
void pick_neighbors(Matrix<const float> similarity, Csr<double> ratings, Queries queries,
                    float least, Neighbors out, Runner& runner);

// The same, where the similarity of two rows of `base` is their shrunk cosine over co-rated
// entries. It compares only with the rows in a query's list, and once for up to kComparedRows
// adjacent queries of one list. No row or list may be negative.
void pick_corated(Csr<float> base, float shrinkage, Csr<double> ratings, Queries queries,
                  float least, Neighbors out, Runner& runner);

// Row i of `out` has that similarity of rows[chosen[i]] to each row of a base, given `transposed`.
void corated_similarities(Csr<float> rows, const Index* chosen, Csr<float> transposed,
                          float shrinkage, Matrix<float> out, Runner& runner);

}  // namespace rs::recommend
