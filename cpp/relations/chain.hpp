// Symmetric relations under the minimum, in O(n²).
//
// Prim's algorithm visits the objects in an order in which every cluster, at every level, is a run.
// With links[p] the strength by which order[p] was reached, the closure between two positions is
// the weakest link after the first and up to the second. That chain stands for the whole tree.
#pragma once

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "kernels/relations/relations.hpp"

namespace rs::relations {

// False also if s holds a NaN.
template <class T>
bool is_symmetric(Runner& runner, Matrix<const T> s) {
  // A strip is read down its few columns and along its rows, which the prefetcher can follow.
  constexpr Index kSide = 64;
  std::atomic<bool> same{true};
  const auto mirrors = relation_kernels().of<T>().mirrors;
  runner.parallel_for(ceil_div(s.rows, kSide), 0.3 * s.rows * s.rows, [&](Index strip, int) {
    const Index i = strip * kSide, height = std::min(kSide, s.rows - i);
    for (Index j = i; j < s.rows && same.load(std::memory_order_relaxed); j += kSide) {
      const Index width = std::min(kSide, s.rows - j);
      if (!mirrors(s.block(i, j, height, width), s.block(j, i, width, height))) same = false;
    }
  });
  return same;
}

// The links are closenesses, and links[0] is the lowest value of T.
template <bool Distances, class T>
void find_chain(Runner& runner, Matrix<const T> s, Index* order, T* links) {
  const Index n = s.rows;
  const auto& kernels = relation_kernels().of<T>();
  const auto relax = Distances ? kernels.relax_distances : kernels.relax_similarities;
  // A visited object is capped at the lowest value.
  const Buffer<T> best(n), cap(n);
  std::fill_n(best.data(), n, kLowest<T>);
  std::fill_n(cap.data(), n, kHighest<T>);
  Index next = 0, first_unvisited = 0;
  for (Index p = 0; p < n; ++p) {
    if (p % 64 == 63) runner.checkpoint();
    while (cap[first_unvisited] == kLowest<T>) ++first_unvisited;
    if (cap[next] == kLowest<T>) next = first_unvisited;
    order[p] = next;
    links[p] = best[next];
    cap[next] = kLowest<T>;
    next = relax(s[next], cap.data(), best.data(), n);
  }
}

template <bool Distances, class T>
void close_symmetric(Runner& runner, Matrix<const T> s, Matrix<T> out) {
  const Index n = s.rows;
  const Buffer<Index> order_buffer(n);
  const Buffer<T> link_buffer(n + 1);
  Index* const order = order_buffer.data();
  T* const links = link_buffer.data();
  runner.stage(0, 0);
  find_chain<Distances>(runner, s, order, links);
  links[n] = kLowest<T>;

  // Rows that follow one another in the chain differ only inside the cluster that their link
  // forms, so each is the one before with that run rewritten.
  constexpr Index kRows = 128;
  runner.stage(0.5, 1);
  runner.parallel_for(ceil_div(n, kRows), 0.7 * n * n, [=](Index task, int) {
    const Buffer<T> buffer(n);
    T* const row = buffer.data();
    const Index begin = task * kRows;
    for (Index p = begin; p < std::min(n, begin + kRows); ++p) {
      const bool fresh = p == begin;
      const T link = links[p];
      T weakest = kHighest<T>;
      for (Index q = p; q > 0 && (fresh || q == p || links[q] > link); --q) {
        weakest = std::min(weakest, links[q]);
        row[order[q - 1]] = closeness<T, Distances>(weakest);
      }
      weakest = kHighest<T>;
      for (Index q = p + 1; q < n && (fresh || links[q] > link); ++q) {
        weakest = std::min(weakest, links[q]);
        row[order[q]] = closeness<T, Distances>(weakest);
      }
      const Index object = order[p];
      const T own = closeness<T, Distances>(s[object][object]);
      row[object] = closeness<T, Distances>(std::max({own, link, links[p + 1]}));
      std::copy_n(row, n, out[object]);
    }
  });
}

// SciPy's linkage matrix but for its heights. Row r joins the runs that meet at link merges[r].
inline void link_runs(const Index* order, const Index* merges, Matrix<double> linkage) {
  const Index n = linkage.rows + 1;
  // Both ends of a run know its cluster and each other.
  std::vector<Index> cluster(order, order + n), other_end(n);
  std::iota(other_end.begin(), other_end.end(), 0);
  for (Index r = 0; r < linkage.rows; ++r) {
    const Index p = merges[r], first = other_end[p - 1], last = other_end[p];
    linkage[r][0] = static_cast<double>(std::min(cluster[p - 1], cluster[p]));
    linkage[r][1] = static_cast<double>(std::max(cluster[p - 1], cluster[p]));
    linkage[r][3] = static_cast<double>(last - first + 1);
    other_end[first] = last;
    other_end[last] = first;
    cluster[first] = cluster[last] = n + r;
  }
}

}  // namespace rs::relations
