#include "engine/codes.hpp"

#include <cmath>

#include "engine/narrow.hpp"

namespace rs {
namespace {

constexpr Index kSampledRows = 512;
// Python scales the rows in place of any greater weight.
constexpr Index kGreatestWeight = 1 << 16;

bool is_gap(const FoldCall& fold) {
  return fold.spec.kind == FoldKind::gap || fold.spec.kind == FoldKind::norm;
}

std::optional<CodedGap> coded_gap(FoldSpec spec) {
  spec.weights = nullptr;
  if (spec.kind == FoldKind::bounded_parts && !spec.skips) return CodedGap::absolute;
  const auto fold = byte_fold(spec);
  if (!fold) return {};
  const bool is_squared = *fold == ByteFold::dot || *fold == ByteFold::squared_gap;
  return is_squared ? CodedGap::squared : CodedGap::absolute;
}

}  // namespace

std::optional<CodedGap> coded_gap(const Plan& plan) {
  if (plan.folds.empty() || !plan.moments.empty()) return {};
  const FoldCall& first = plan.folds[0];
  for (const FoldCall& fold : plan.folds) {
    if (fold.left != first.left || fold.right != first.left) return {};
    // Weights go into the codes' scale, but not into the rows' own sums.
    if (fold.spec.weights && (plan.folds.size() > 1 || !is_gap(fold))) return {};
    if (coded_gap(fold.spec) != coded_gap(first.spec)) return {};
  }
  return coded_gap(first.spec);
}

// A sum of n terms, each rounded up to three times, is off by less than (n + 3)ε/2 of the sum of
// their magnitudes, and by less than n weighted least normal numbers where terms underflow. An end
// of a fold must allow for that once in an own sum and twice in the kernel's, since the fold is a
// half, and for a few roundings of its own.
template <class T>
Codes<T>::Codes(const Plan& plan, const Operands<T>& rows, const Columns<T>& totals,
                bool tries_cells, Runner& runner)
    : gap(*coded_gap(plan)),
      features(rows.columns(plan.folds[0].right)),
      words(round_up(features, 16) / 8),
      stride(round_up(words, 8)),
      span(static_cast<float>(top * (gap == CodedGap::squared ? std::sqrt(features) : features))),
      facts(rows.rows + kCodeBlock * (tries_cells ? Cells::kMost : 1)),
      band_ends(2 + 2 * plan.total_outputs(), kMostBands),
      plan_(plan),
      slack_(2 * (features + 8) * std::numeric_limits<T>::epsilon()),
      floor_(4 * features * kGreatestWeight * std::numeric_limits<T>::min()),
      lows_(features),
      scales_(features, 1) {
  choose_scale(rows);
  const int operand = plan.folds[0].right;
  if (tries_cells) cells = form_cells(*this, rows, operand, runner);
  const Index places = cells.size() ? cells.order.size() : rows.rows;
  panels_ = Buffer<std::uint64_t>(round_up(places, kCodeBlock) * words);
  std::atomic<bool> is_negative = false;
  runner.parallel_ranges(
      ceil_div(places, kCodeBlock), kCodeBlock * (20 + features * 0.3),
      [&](Index begin, Index end) {
        const Index first = begin * kCodeBlock, count = std::min(end * kCodeBlock, places) - first;
        const std::int32_t* const listed = cells.size() ? &cells.order[first] : nullptr;
        if (encode_and_pack(rows, operand, listed, first, count, &panels_[first * words], facts,
                            first))
          is_negative = true;
      });
  is_negative_ = is_negative;
  for (Cells::Shell& shell : cells.shells) {
    const float* const errors = &facts.errors[shell.first];
    // The two distances to the centre, and their difference, are rounded as floats.
    const float slack = *std::max_element(errors, errors + shell.count) +
                        8 * span * std::numeric_limits<float>::epsilon();
    shell.inner -= slack, shell.outer += slack;
  }
  cells.outermost.resize(cells.size());
  for (Index cell = 0; cell < cells.size(); ++cell) {
    for (Index s = cells.starts[cell]; s < cells.starts[cell + 1]; ++s) {
      cells.outermost[cell] = std::max(cells.outermost[cell], cells.shells[s].outer);
    }
  }
  form_bands(places, totals);
}

template <class T>
bool Codes<T>::encode_and_pack(const Operands<T>& rows, int operand, const std::int32_t* listed,
                               Index first, Index count, std::uint64_t* out,
                               const CodedFacts<T>& noted, Index at) const {
  bool is_negative = false;
  Scratch<T> widened;
  std::vector<std::uint64_t> block(kCodeBlock * stride);
  for (Index start = 0; start < count; start += kCodeBlock) {
    Index size = std::min(kCodeBlock, count - start);
    if (listed) size = std::find(listed + start, listed + start + size, -1) - (listed + start);
    for (Index i = 0, step = listed ? 1 : size; i < size; i += step) {
      const auto floats =
          floats_of(rows, operand, listed ? listed[start + i] : first + start, step, widened);
      is_negative |= encode(floats, false, &block[i * stride], noted, at + start + i);
    }
    // No reach is enough for a place that holds no row.
    for (Index i = at + start + size; i < at + start + kCodeBlock; ++i) {
      noted.terms[i] = 0, noted.errors[i] = std::numeric_limits<float>::quiet_NaN();
    }
    code_kernels().pack({block.data(), kCodeBlock, words, stride}, out + start * words);
  }
  return is_negative;
}

// Any scale is right, since a value beyond it only makes its row's error larger. That of a sample
// costs no pass over the rows, and is seldom spoilt by an outlier.
template <class T>
void Codes<T>::choose_scale(const Operands<T>& rows) {
  std::vector<Interval<T>> ranges(features);
  Scratch<T> widened;
  for (Index row = 0; row < rows.rows; row += ceil_div(rows.rows, kSampledRows)) {
    const T* const values = floats_of(rows, plan_.folds[0].right, row, 1, widened).data;
    for (Index k = 0; k < features; ++k) ranges[k].include(values[k]);
  }
  const FeatureWeights* const weights = plan_.folds[0].spec.weights;
  T widest = 0;
  for (Index k = 0; k < features; ++k) {
    const double weight = weights ? weights->at(k) : 1;
    scales_[k] = static_cast<T>(gap == CodedGap::squared ? std::sqrt(weight) : weight);
    widest = std::max(widest, (ranges[k].greatest - ranges[k].least) * scales_[k]);
  }
  // No scale may overflow or lose digits.
  constexpr T margin = 0x1p40;
  if (std::isnormal(widest * margin) && std::isnormal(widest / margin)) per_step_ = top / widest;
  for (Index k = 0; k < features; ++k) {
    if ((scales_[k] *= per_step_) == 0) continue;
    // Centred by whole steps, so that rows of 256 levels have exact codes.
    const T spare = top - (ranges[k].greatest - ranges[k].least) * scales_[k];
    lows_[k] = ranges[k].least - std::trunc(spare / 2) / scales_[k];
  }
}

template <class T>
bool Codes<T>::encode(Matrix<const T> rows, bool are_queries, std::uint64_t* out,
                      const CodedFacts<T>& noted, Index at) const {
  float* const errors = &noted.errors[at];
  T *const least = noted.own[0] + at, *const greatest = noted.own[1] + at;
  const bool is_negative = code_kernels().of<T>().encode(
      {gap, lows_.data(), scales_.data()}, rows, are_queries, {out, rows.rows, words, stride},
      {&noted.terms[at], errors, least, greatest});
  // A value in steps has two roundings, and a distance gets fewer than 14 more, as a float, on its
  // way to a comparison. Each is at most ε/2 of the span and the errors.
  constexpr float rounding = 8 * std::numeric_limits<float>::epsilon();
  for (Index i = 0; i < rows.rows; ++i) {
    errors[i] += errors[i] * (static_cast<float>(slack_) + rounding) + span * rounding;
    const T sum = least[i], doubt = greatest[i] * slack_ + floor_;
    least[i] = sum - doubt, greatest[i] = sum + doubt;
  }
  return is_negative;
}

template <class T>
void Codes<T>::form_bands(Index places, const Columns<T>& totals) {
  const int sums = 1 + plan_.total_outputs();
  Interval<T> whole;
  for (Index at = 0; at < places; ++at) {
    if (row_at(at) >= 0) whole.include(facts.own[0][at]);
  }
  const bool are_alike = sums == 1 && std::ranges::all_of(plan_.folds, is_gap);
  const T per_band = are_alike ? 0 : kMostBands / (whole.greatest - whole.least);
  std::vector<Interval<T>> ranges(kMostBands * sums);
  std::vector<float> errors(kMostBands);
  for (Index at = 0; at < places; ++at) {
    if (row_at(at) < 0) continue;
    const T place = (facts.own[0][at] - whole.least) * per_band;
    const Index band = place < kMostBands ? static_cast<Index>(place) : kMostBands - 1;
    Interval<T>* const own = &ranges[band * sums];
    own->include(facts.own[0][at]), own->include(facts.own[1][at]);
    for (int t = 1; t < sums; ++t) {
      const T total = totals[t - 1][row_at(at)];
      own[t].include(total == total ? total : Interval<T>::kInfinity);
    }
    errors[band] = std::max(errors[band], facts.errors[at]);
  }
  for (Index band = 0; band < kMostBands; ++band) {
    if (ranges[band * sums].empty()) continue;
    for (int t = 0; t < sums; ++t) {
      band_ends[2 * t][band_errors.size()] = ranges[band * sums + t].least;
      band_ends[2 * t + 1][band_errors.size()] = ranges[band * sums + t].greatest;
    }
    band_errors.push_back(errors[band]);
  }
}

template <class T>
void Codes<T>::bound_folds(Interval<T> x, bool query_is_negative, const Families<T>& y,
                           const Columns<T>& ends) const {
  const T step = 1 / per_step_, slack = slack_, floor = floor_;
  const T lowest = is_negative_ || query_is_negative ? -Interval<T>::kInfinity : 0;
  int output = 0;
  // rule(i, least, greatest) gives the output's interval from that of the rows' gap.
  const auto bound = [&, is_squared = gap == CodedGap::squared](auto rule) {
    T *const least = ends[2 * output], *const greatest = ends[2 * output + 1];
    ++output;
    for (Index i = 0; i < y.count; ++i) {
      const T near = greater<T>(y.nearest[i], 0) * step, far = y.furthest[i] * step;
      const Interval<T> range = rule(i, (is_squared ? near * near : near) * (1 - slack) - floor,
                                     (is_squared ? far * far : far) * (1 + slack) + floor);
      least[i] = range.least, greatest[i] = range.greatest;
    }
  };
  const auto common = [&](Index i, T least, T greatest) -> Interval<T> {
    return {greater((x.least + y.own_least[i] - greatest) / 2, lowest),
            (x.greatest + y.own_greatest[i] - least) / 2};
  };
  const auto surplus = [](Interval<T> a, Interval<T> b, T least, T greatest) -> Interval<T> {
    return {greater<T>((a.least - b.greatest + least) / 2, 0),
            (a.greatest - b.least + greatest) / 2};
  };
  const auto own = [&](Index i) { return Interval<T>{y.own_least[i], y.own_greatest[i]}; };
  for (const FoldCall& fold : plan_.folds) {
    if (is_gap(fold)) {
      bound([](Index, T least, T greatest) { return Interval<T>{greater<T>(least, 0), greatest}; });
    } else if (fold.spec.kind == FoldKind::dot) {
      bound(common);
    } else {
      bound([&](Index i, T least, T greatest) {
        const Interval<T> range = common(i, least, greatest);
        return Interval<T>{range.least,
                           lesser(range.greatest, lesser(x.greatest, y.own_greatest[i]))};
      });
    }
    if (fold.spec.kind != FoldKind::bounded_parts) continue;
    bound([&](Index i, T least, T greatest) { return surplus(x, own(i), least, greatest); });
    bound([&](Index i, T least, T greatest) { return surplus(own(i), x, least, greatest); });
  }
}

template class Codes<float>;
template class Codes<double>;

}  // namespace rs
