// Covariances over the features that two rows share.
//
// The rows were shifted by their own means, but the shared cells may still lie close together far
// from those, and n·Σx² - (Σx)² then cancels. Such a pair's sums are taken again, about its first
// shared cells. Constant cells then give exactly 0.
#pragma once

#include <array>

#include "engine/plan.hpp"
#include "kernels/engine/sparse.hpp"

namespace rs {

// Calls visit(i, j) with the places, among each row's values, of every feature known in both.
template <class T, class Visit>
void for_each_shared(const Operand<T>& x, Index row, const Operand<T>& y, Index column,
                     Visit visit) {
  if (const auto* dense = std::get_if<Matrix<const T>>(&x)) {
    const T *a = (*dense)[row], *b = std::get<Matrix<const T>>(y)[column];
    for (Index k = 0; k < dense->columns; ++k) {
      if (a[k] == a[k] && b[k] == b[k]) visit(k, k);
    }
    return;
  }
  const auto a = row_of(std::get<Csr<T>>(x), row), b = row_of(std::get<Csr<T>>(y), column);
  for (Index i = 0, j = 0; i < a.size && j < b.size;) {
    const auto p = a.indices[i], q = b.indices[j];
    if (p == q) visit(i, j);
    i += p <= q;
    j += q <= p;
  }
}

template <class T>
const T* values_of(const Operand<T>& rows, Index row) {
  const auto* dense = std::get_if<Matrix<const T>>(&rows);
  return dense ? (*dense)[row] : row_of(std::get<Csr<T>>(rows), row).values;
}

template <class T>
std::array<double, 6> moments_about_first(const Moments& moments, const Operands<T>& x, Index row,
                                          const Operands<T>& y, Index column) {
  const Operand<T>&left = x.list[moments.left], &right = y.list[moments.right];
  const T *a = values_of(left, row), *b = values_of(right, column);
  const T* weights = moments.weights < 0 ? nullptr : values_of(x.list[moments.weights], row);
  double n = 0, a0 = 0, b0 = 0, p = 0, q = 0, pp = 0, qq = 0, pq = 0;
  for_each_shared(left, row, right, column, [&](Index i, Index j) {
    if (n == 0) a0 = a[i], b0 = b[j];
    const double w = weights ? weights[i] : 1, u = a[i] - a0, v = b[j] - b0;
    n += w, p += w * u, q += w * v, pp += w * (u * u), qq += w * (v * v), pq += w * (u * v);
  });
  return {n, p, q, pp, qq, pq};
}

// Mends a run of `count` pairs in place. pair(i) gives the row of x and the row of y.
template <class T, class Leaf, class Pair>
void mend_moments(const Plan& plan, const Operands<T>& x, const Operands<T>& y, Index count,
                  Leaf leaf, Pair pair) {
  // A variance below this share of its terms has lost too many digits.
  constexpr T most_of_terms = 1 - 0x1p-12;
  for (const Moments& tested : plan.moments) {
    const auto& at = tested.leaves;
    const T *n = leaf(at[0]), *p = leaf(at[1]), *q = leaf(at[2]);
    const T *pp = leaf(at[3]), *qq = leaf(at[4]);
    // One cell without a weight cancels exactly, and is common in sparse rows.
    const T fewest = tested.weights < 0 ? 1 : 0;
    for (Index i = 0; i < count; ++i) {
      const T most = most_of_terms * n[i];
      if (!((n[i] > fewest) & ((p[i] * p[i] > most * pp[i]) | (q[i] * q[i] > most * qq[i])))) {
        continue;
      }
      const auto [row, column] = pair(i);
      // All are mended together, since they may have leaves in common.
      for (const Moments& moments : plan.moments) {
        const auto sums = moments_about_first(moments, x, row, y, column);
        for (int m = 1; m < 6; ++m) leaf(moments.leaves[m])[i] = static_cast<T>(sums[m]);
      }
    }
  }
}

}  // namespace rs
