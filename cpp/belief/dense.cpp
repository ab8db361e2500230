// Moebius transforms subtract, so they can bury a small mass in the rounding error of large ones.
// Each cell is therefore held to a bound on its own error. A few doubtful cells are summed
// directly; with many, the frame is split without subtraction and each part is tried again.
#include "belief/dense.hpp"

#include <cmath>

#include "kernels/belief/moebius.hpp"

namespace rs::belief {
namespace {

constexpr double kWorstRelativeError = 1e-9;
// Up to this many regions, splitting further gains nothing over the exact kernel.
constexpr int kExactBits = 11;

// Rough costs in nanoseconds.
double fast_cost(int bits) { return std::ldexp(0.25 * bits, bits); }
double exact_cost(int bits) { return 0.15 * std::pow(3.0, bits); }

// The products of the pairs of sets whose intersection is just `set`.
double direct_sum(const double* a, const double* b, Index set, Index others, Pacer& pacer) {
  double sum = 0;
  for (Index x = others;; x = (x - 1) & others) {
    if (const double left = a[set | x]; left != 0) {
      const Index free = others & ~x;
      double right = b[set];
      for (Index y = free; y; y = (y - 1) & free) right += b[set | y];
      sum += left * right;
      pacer.advance(Index{1} << std::popcount(static_cast<Word>(free)));
    }
    if (!x) return sum;
  }
}

// Fails if the doubtful cells would take over `nanoseconds` to sum directly.
bool conjoin_checked(const double* a, const double* b, double* out, double* bound, int bits,
                     double nanoseconds, Runner& runner) {
  const MoebiusKernels& kernels = moebius_kernels();
  const Index cells = Index{1} << bits;
  const double factor = kWorstRelativeError / ((3 * bits + 2) * 0x1p-53);
  kernels.conjoin_fast(a, b, out, bound, bits);

  double steps[kMostDenseRegions + 1] = {1};
  for (int free = 1; free <= bits; ++free) steps[free] = 3 * steps[free - 1];
  std::vector<Index> doubtful;
  for (Index i = 0; (i = kernels.first_doubtful(out, bound, factor, i, cells)) < cells;) {
    for (const Index end = i + 8; i < end; ++i) {
      if (out[i] * factor >= bound[i]) continue;
      nanoseconds -= 10 + 0.5 * steps[bits - std::popcount(static_cast<Word>(i))];
      if (nanoseconds < 0) return false;
      doubtful.push_back(i);
    }
  }
  Pacer pacer(runner);
  for (const Index set : doubtful) out[set] = direct_sum(a, b, set, (cells - 1) & ~set, pacer);
  return true;
}

// The split of conjoin_exact. `scratch` is twice as long as a.
void conjoin_split(const double* a, const double* b, double* out, double* scratch, int bits,
                   Runner& runner) {
  runner.checkpoint();
  if (bits <= kExactBits) {
    std::fill_n(out, Index{1} << bits, 0.0);
    return moebius_kernels().conjoin_exact(a, b, out, scratch, bits);
  }
  const Index half = Index{1} << --bits;
  const auto conjoin = [&](const double* left, const double* right, double* to) {
    if (conjoin_checked(left, right, to, scratch + half, bits, exact_cost(bits) / 4, runner))
      return;
    conjoin_split(left, right, to, scratch + half, bits, runner);
  };
  for (Index i = 0; i < half; ++i) scratch[i] = b[i] + b[half + i];
  conjoin(a, scratch, out);
  conjoin(a + half, b, scratch);
  for (Index i = 0; i < half; ++i) out[i] += scratch[i];
  conjoin(a + half, b + half, out + half);
}

}  // namespace

void scatter(FocalView focal, double* table, Index regions) {
  const Word all = (Word{1} << regions) - 1;
  std::fill_n(table, all + 1, 0.0);
  for (Index i = 0; i < focal.count; ++i) table[focal.sets[i] & all] += focal.masses[i];
}

Focal gather(const double* table, Index regions) {
  const auto list = moebius_kernels().list_positive;
  const Index cells = Index{1} << regions;
  Focal focal(1);
  focal.resize(list(table, cells, nullptr, nullptr));
  list(table, cells, focal.sets.data(), focal.masses.data());
  return focal;
}

Buffer<double> conjoin_dense(FocalView a, FocalView b, Index regions, double nanoseconds,
                             Runner& runner) {
  const int bits = static_cast<int>(regions);
  if (regions < kLeastDenseBits || regions > kMostDenseRegions) return {};
  if (2 * fast_cost(bits) > nanoseconds) return {};
  const Index cells = Index{1} << bits;
  // The scratch is last, since only a split touches its second half.
  Buffer<double> memory(5 * cells);
  double *out = memory.data(), *left = out + cells, *right = left + cells, *scratch = right + cells;
  scatter(a, left, regions);
  scatter(b, right, regions);
  runner.checkpoint();
  const double otherwise = std::min(nanoseconds, exact_cost(bits));
  if (conjoin_checked(left, right, out, scratch, bits, otherwise / 2, runner)) return memory;
  if (exact_cost(bits) > nanoseconds) return {};
  conjoin_split(left, right, out, scratch, bits, runner);
  return memory;
}

}  // namespace rs::belief
