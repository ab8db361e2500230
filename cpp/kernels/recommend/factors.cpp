// A row's ratings are summed into its normal equations with one term in each lane. The equations
// are then transposed, and solved with one row in each lane.
#include "kernels/recommend/factors.hpp"

#include "kernels/base/elementary.hpp"
#include "kernels/base/simd.hpp"

namespace rs::RS_ISA {
namespace {

using Floats = Vec<float>;
using Words = Vec<std::uint32_t>;
constexpr int kFloats = kLanes<float>, kLineVectors = kLine / kFloats;
// Places in a line. In the equations, the rating less the other's bias follows the terms.
constexpr int kBias = kRank, kWeight = kTerms, kSquares = kTerms + 1;
constexpr int kTarget = kTerms, kEquations = kTerms + 1;
constexpr int kStagedRatings = 128, kPrefetchedRatings = 16;

// Wellons's lowbias32.
RS_INLINE Words scrambled(Words x) {
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

// Strictly between 0 and 1.
RS_INLINE Floats uniform(Words counter) {
  const auto odd = (Vec<std::int32_t>)(scrambled(counter) >> 8 | 1);
  return __builtin_convertvector(odd, Floats) * 0x1p-24f;
}

// By Box and Muller's method, with the sine and cosine from the series of half the angle.
void draw_normals(Words key, Floats (&out)[kEquations]) {
  for (unsigned i = 0; i < kEquations; i += 2) {
    const Floats radius = sqrt(-2 * log_of_normal(uniform(key + i)));
    const Floats half = (uniform(key + i + 1) - 0.5f) * 3.14159265f, square = half * half;
    Floats sine = splat(1.0f), cosine = sine;
    RS_UNROLL for (int n = 10; n > 0; n -= 2) {
      sine = fma(square * (-1.0f / (n * (n + 1))), sine, splat(1.0f));
      cosine = fma(square * (-1.0f / (n * (n - 1))), cosine, splat(1.0f));
    }
    sine *= half;
    out[i] = radius * (1 - 2 * sine * sine);
    out[i + 1] = radius * (2 * sine * cosine);
  }
}

// Gamma(shape, 1) by Wilson and Hilferty's cube, which is close to exact for a shape of 10 or more.
RS_INLINE Floats gamma_from(Floats normal, Floats shape) {
  const Floats variance = 1 / (9 * shape), root = 1 - variance + normal * sqrt(variance);
  return shape * root * root * root;
}

// Line i of `out` is the sum over k of a[i * across + k * along] times line k.
void combine_lines(const float* a, Index across, Index along, Index count, const float* lines,
                   Index depth, float* out) {
  constexpr int height = 8 / kLineVectors;
  for (Index first = 0; first < count; first += height) {
    // A last block that is short repeats its last line.
    const auto own = [&](int i) { return lesser(first + i, count - 1); };
    Floats sums[height][kLineVectors] = {};
    for (Index k = 0; k < depth; ++k) {
      RS_UNROLL for (int i = 0; i < height; ++i) {
        const Floats factor = splat(a[own(i) * across + k * along]);
        RS_UNROLL for (int v = 0; v < kLineVectors; ++v) {
          sums[i][v] = fma(factor, load(lines + k * kLine + v * kFloats), sums[i][v]);
        }
      }
    }
    RS_UNROLL for (int i = 0; i < height; ++i) {
      RS_UNROLL for (int v = 0; v < kLineVectors; ++v) {
        store(out + own(i) * kLine + v * kFloats, sums[i][v]);
      }
    }
  }
}

using Equations = float[kEquations][kLine];

// Adds each line's products with itself to the lower triangle, a vector of columns at a time.
template <int Column = 0>
RS_INLINE void add_products(const float* lines, Index count, bool is_first, Equations& out) {
  if constexpr (Column < kEquations) {
    Floats sums[kEquations - Column] = {};
    for (const float* line = lines; line < lines + count * kLine; line += kLine) {
      const Floats columns = load(line + Column);
      RS_UNROLL for (int a = Column; a < kEquations; ++a) {
        // Hidden from the compiler, which would otherwise shuffle what is cheaper to load.
        asm("" : "+r"(line));
        sums[a - Column] = fma(splat(line[a]), columns, sums[a - Column]);
      }
    }
    RS_UNROLL for (int a = Column; a < kEquations; ++a) {
      float* to = out[a] + Column;
      store(to, is_first ? sums[a - Column] : sums[a - Column] + load(to));
    }
    add_products<Column + kFloats>(lines, count, is_first, out);
  }
}

// The weighted products of (the other's factors, 1, the target) over a row's ratings.
[[gnu::noinline]] void sum_equations(const Csr<float>& ratings, Index row, const float* others,
                                     Equations& out) {
  alignas(64) float staged[kStagedRatings * kLine];
  const Index start = ratings.starts[row], stop = ratings.starts[row + 1];
  const Index last = ratings.starts[ratings.rows] - 1;
  const std::int32_t* indices = ratings.indices;
  const float* values = ratings.values;
  Index first = start;
  do {
    const Index count = lesser<Index>(kStagedRatings, stop - first);
    for (Index i = 0; i < count; ++i) {
      const Index entry = first + i;
      __builtin_prefetch(others + Index{indices[lesser(entry + kPrefetchedRatings, last)]} * kLine);
      const float* other = others + Index{indices[entry]} * kLine;
      const float root = other[kWeight], target = values[entry] - other[kBias];
      float* line = staged + i * kLine;
      RS_UNROLL for (int at = 0; at < kLine; at += kFloats) {
        store(line + at, load(other + at) * root);
      }
      line[kBias] = root;
      line[kTarget] = root * target;
    }
    add_products(staged, count, first == start, out);
  } while ((first += kStagedRatings) < stop);
}

// out[j] has place j of `count` lines that are `stride` apart, for the first `places` at least.
void lines_to_lanes(const float* lines, Index stride, Index count, int places, Floats* out) {
  for (int at = 0; at < places; at += kFloats) {
    Floats square[kFloats];
    load_transposed<float>({lines + at, count, kFloats, stride}, square);
    RS_UNROLL for (int j = 0; j < kFloats; ++j) out[at + j] = square[j];
  }
}

template <class Put>
RS_INLINE void lanes_to_lines(const Floats (&places)[kLine], Index count, float* lines, Put put) {
  for (int at = 0; at < kLine; at += kFloats) {
    Floats square[kFloats];
    RS_UNROLL for (int j = 0; j < kFloats; ++j) square[j] = places[at + j];
    transpose(square);
    for (Index i = 0; i < count; ++i) put(lines + i * kLine + at, square[i]);
  }
}

// The sum of x[a] * cell(a, b) * x[b], from the lower triangle.
template <int Size, class Cell>
RS_INLINE Floats quadratic(const Floats* x, Cell cell) {
  Floats total{};
  RS_UNROLL for (int a = 0; a < Size; ++a) {
    Floats row = 0.5f * x[a] * cell(a, a);
    RS_UNROLL for (int b = 0; b < a; ++b) row = fma(x[b], cell(a, b), row);
    total = fma(x[a], row, total);
  }
  return max(2 * total, Floats{});
}

// Solves for the conditional means, and turns standard normals into deviations from them.
void solve(const Floats (&sums)[kEquations][kLine], Floats sharpness, const float* precision,
           const Floats* pull, Floats* mean, Floats* deviation) {
  // Cholesky's factor with its diagonal inverted. Its extra row is the forward substitution.
  Floats lower[kEquations][kTerms];
  RS_UNROLL for (int b = 0; b < kTerms; ++b) {
    RS_UNROLL for (int a = b; a < kEquations; ++a) {
      const Floats prior = a == kTarget ? pull[b] : splat(precision[a * kTerms + b]);
      Floats cell = fma(sharpness, sums[a][b], prior);
      // More than rounding can take away, so that the matrix stays positive definite.
      if (a == b) cell *= 1 + 1e-5f;
      RS_UNROLL for (int k = 0; k < b; ++k) cell = fma(-lower[a][k], lower[b][k], cell);
      lower[a][b] = a == b ? 1 / sqrt(max(cell, splat(1e-6f))) : cell * lower[b][b];
    }
  }
  RS_UNROLL for (int b = kTerms - 1; b >= 0; --b) {
    Floats centre = lower[kTarget][b], off = deviation[b];
    RS_UNROLL for (int a = kTerms - 1; a > b; --a) {
      centre = fma(-lower[a][b], mean[a], centre);
      off = fma(-lower[a][b], deviation[a], off);
    }
    mean[b] = centre * lower[b][b];
    deviation[b] = off * lower[b][b];
  }
}

// Draws as many rows as a vector has lanes, or fewer.
void draw_lanes(const Csr<float>& ratings, Index first, Index count, const Conditional& given,
                const float* pulls, Draws out) {
  alignas(64) Equations of_rows[kFloats];
  Floats counts{}, root{};
  for (Index lane = 0, row = first; lane < count; ++lane, ++row) {
    sum_equations(ratings, row, given.others, of_rows[lane]);
    counts[lane] = static_cast<float>(ratings.starts[row + 1] - ratings.starts[row]);
    root[lane] = out.state[row * kLine + kWeight];
  }
  Floats sums[kEquations][kLine], pull[kLine];
  for (int a = 0; a < kEquations; ++a) {
    lines_to_lanes(&of_rows[0][a][0], kEquations * kLine, count, a + 1, sums[a]);
  }
  lines_to_lanes(pulls, kLine, count, kTerms, pull);

  const Words rows = lane_numbers<std::uint32_t>() + static_cast<std::uint32_t>(first);
  Floats noise[kEquations], drawn[kLine] = {}, summary[kLine] = {};
  draw_normals(scrambled(scrambled(given.alike ? Words{} : rows) + given.seed), noise);
  solve(sums, given.sharpness * root * root, given.precision, pull, summary, noise);
  for (int a = 0; a < kTerms; ++a) drawn[a] = summary[a] + noise[a];

  drawn[kTarget] = splat(-1.0f);
  const Floats errors = quadratic<kEquations>(drawn, [&](int a, int b) { return sums[a][b]; });
  const Floats weight = gamma_from(noise[kWeight], given.shape + 0.5f * counts) /
                        (given.shape + 0.5f * given.sharpness * errors);
  drawn[kWeight] = sqrt(weight);
  drawn[kSquares] = weight * errors;
  summary[kWeight] = 1 / weight;
  summary[kSquares] =
      quadratic<kTerms>(noise, [&](int a, int b) { return splat(given.exposure[a * kTerms + b]); });

  lanes_to_lines(drawn, count, out.state + first * kLine,
                 [](float* to, Floats v) { store(to, v); });
  lanes_to_lines(summary, count, out.totals + first * kLine,
                 [](float* to, Floats v) { store(to, load(to) + v); });
}

void draw(Csr<float> ratings, Index first, const Conditional& given, Draws out) {
  const Index count = lesser<Index>(kDrawnRows, ratings.rows - first);
  const Index width = given.features.columns, stride = given.features.stride;
  const float *features = given.features[first], *state = out.state + first * kLine;
  alignas(64) float pulls[kDrawnRows * kLine];
  combine_lines(features, stride, 1, count, given.pulls, width, pulls);
  for (Index i = 0; i < count; i += kFloats) {
    draw_lanes(ratings, first + i, lesser<Index>(kFloats, count - i), given, pulls + i * kLine,
               out);
  }
  combine_lines(features, 1, stride, width, state, count, out.moments);
  combine_lines(state, 1, kLine, kTerms, state, count, out.moments + width * kLine);
}

void paired_dots(Matrix<const float> x, const std::int32_t* rows, Matrix<const float> y,
                 const std::int32_t* columns, Index count, double* out) {
  for (Index i = 0; i < count; ++i) {
    const float *a = x[rows[i]], *b = y[columns[i]];
    Floats sum{};
    for (Index at = 0; at < x.columns; at += kFloats) sum = fma(load(a + at), load(b + at), sum);
    out[i] = sum_lanes(sum);
  }
}

}  // namespace

const FactorKernels factor_kernels{draw, paired_dots};

}  // namespace rs::RS_ISA
