// A band of queries as codes. A query's bar becomes a radius, beyond which no row can reach it.
// Each row that a scan lists within that is bounded on its own, and those that remain are scored.
#pragma once

#include <utility>

#include "engine/narrow.hpp"
#include "engine/scorer.hpp"

namespace rs {

// Queries in one scan of codes.
constexpr Index kCodeStrip = 12;

// Rough numbers of cycles.
struct CodeCosts {
  // For a pair: in a tile, in a scan of codes, as a candidate, and scored on its own.
  double tile, scan, candidate, rescoring;
  // A tile takes as long as if it had so many more queries.
  double tile_overhead;

  double tiles(Index queries, Index rows) const { return (queries + tile_overhead) * rows * tile; }
};

template <class T>
CodeCosts costs_of(const Search<T>& job) {
  const Plan& plan = job.base.plan;
  const double vectors =
      1.0 * job.queries.columns(plan.folds[0].left) / code_kernels().vector_bytes;
  double steps = 0;
  for (const FoldCall& fold : plan.folds) {
    steps += fold.spec.kind == FoldKind::dot ? 0.5 : 0.75 * fold.spec.outputs();
  }
  return {1.5 + vectors * sizeof(T) * steps, 0.5 + 0.7 * vectors, 30, 60 + 16 * vectors * sizeof(T),
          job.base.operands.narrow(plan.folds[0].right) ? 12.0 : 3.0};
}

template <class T>
class CodedQueries {
 public:
  // Candidates wait until there are so many.
  static constexpr Index kBatch = 48;

  // For up to `height` queries, of which a scan lists up to `longest_scan` candidates each.
  CodedQueries(const Search<T>& search, const Codes<T>& base_codes, Index height,
               Index longest_scan)
      : job(search),
        codes(base_codes),
        costs(costs_of(search)),
        sizes(height),
        plan_(search.base.plan),
        operand_(plan_.folds[0].left),
        outputs_(plan_.fold_outputs()),
        totals_(plan_.total_outputs()),
        room_(longest_scan + kBatch),
        scorer_(search, plan_.program),
        bounds_(plan_.program, search.sink.sign, room_),
        words_(height * codes.stride),
        facts_(height),
        queries_(height),
        candidates_(height * room_),
        ends_(2 * (outputs_ + totals_), room_),
        families_(5, room_),
        sums_(outputs_, Cells::kShell),
        gathered_(Panels<float>::kAlignment * codes.features) {
    lists = {candidates_.data(), height, room_, room_};
    for (int o = 0; o < outputs_; ++o) {
      bounds_.vary(o, ends_[2 * o], ends_[2 * o + 1]);
      scorer_.set_fold(o, sums_[o]);
    }
  }

  // Query i is then the row `first + i`. All earlier candidates must be settled.
  void start(Index row, Index height) {
    first = row;
    const auto floats = floats_of(job.queries, operand_, row, height, widened_);
    is_negative_ = codes.encode(floats, true, words_.data(), facts_, 0);
    std::fill_n(queries_.begin(), height, Query{});
  }

  CodedRows coded(Index top, Index height, const float* reaches) const {
    return {{&words_[top * codes.stride], height, codes.words, codes.stride},
            &facts_.terms[top],
            reaches};
  }

  // How far from the query's code a useful row can be.
  float reach(Index i) { return radius(i) + facts_.errors[i]; }

  // Once a query has cost enough, its radius is worth finding again.
  void charge(Index i, double spent) { cycles += spent, queries_[i].spent += spent; }
  void renew(Index i) { queries_[i].spent = Interval<double>::kInfinity; }

  // Scores those of the query's candidates that could reach its bar.
  void settle(Index i) {
    const Index count = std::exchange(sizes[i], 0);
    if (count == 0) return;
    Candidate* const list = lists[i];
    for (Index c = 0; c < count; ++c) {
      const Index place = list[c].column;
      const float distance = codes.distance(list[c].gap);
      list[c].column = codes.row_at(place);
      const float error = facts_.errors[i] + codes.facts.errors[place];
      families_[0][c] = distance - error, families_[1][c] = distance + error;
      families_[2][c] = codes.facts.own[0][place], families_[3][c] = codes.facts.own[1][place];
    }
    for (int t = 0; t < totals_; ++t) {
      T* const totals = ends_[2 * (outputs_ + t)];
      for (Index c = 0; c < count; ++c) totals[c] = job.base.totals[t][list[c].column];
      bounds_.vary(outputs_ + totals_ + t, totals, totals);
    }
    const T* const keys =
        best_keys(i, {count, families_[0], families_[1], families_[2], families_[3]});
    for (Index c = 0; c < count;) {
      const T bar = job.sink.bar(first + i);
      std::int32_t columns[kRescored];
      Index size = 0;
      for (; c < count && size < kRescored; ++c) {
        columns[size] = list[c].column;
        size += !(keys[c] < bar);
      }
      if (size > 0) rescore(first + i, columns, size);
    }
    settled_ += count;
    per_candidate = costs.candidate + costs.rescoring * rescored_ / settled_;
  }

  // Scores up to a shell of rows, which the panels hold.
  void score(Index i, const T* panels, const std::int32_t* rows, Index count) {
    const auto x = floats_of(job.queries, operand_, first + i, 1, widened_);
    fold_each([&](FoldSpec spec, T* const* out) { folds_.tile(spec, x, panels, count, out, 0); });
    scorer_.send_listed(first + i, rows, count);
  }

  // Up to a panel of base rows, side by side.
  Matrix<const T> gather(const std::int32_t* rows, Index count) {
    const Index features = codes.features;
    const auto* dense = job.base.operands.dense(operand_);
    // Each row's first lines are asked for at once, and the processor fetches the rest.
    for (Index c = 0; dense && c < count; ++c) {
      for (Index k = 0; k < std::min<Index>(features, 512 / sizeof(T)); k += 64 / sizeof(T))
        __builtin_prefetch((*dense)[rows[c]] + k);
    }
    for (Index c = 0; c < count; ++c) {
      const auto y = floats_of(job.base.operands, operand_, rows[c], 1, widened_);
      std::copy_n(y.data, features, &gathered_[c * features]);
    }
    return {gathered_.data(), count, features, features};
  }

  const Search<T>& job;
  const Codes<T>& codes;
  const CodeCosts costs;
  Index first = 0;
  // Each query's waiting candidates.
  Matrix<Candidate> lists;
  std::vector<Index> sizes;
  double per_candidate = costs.candidate, cycles = 0;

 private:
  static constexpr Index kRescored = 32;

  struct Query {
    // The radius holds for this bar. `spent` counts the cycles since, which a smaller one may save.
    T bar = -Interval<T>::kInfinity;
    float radius = Interval<float>::kInfinity;
    double spent = Interval<double>::kInfinity;
  };

  // The best key of each family, whose totals `bounds_` has been given.
  const T* best_keys(Index i, const Families<T>& families) {
    for (int t = 0; t < totals_; ++t) {
      bounds_.fix(outputs_ + t, {job.totals[t][first + i], job.totals[t][first + i]});
    }
    codes.bound_folds({facts_.own[0][i], facts_.own[1][i]}, is_negative_, families, ends_);
    bounds_.best_keys(families.count, families_[4]);
    return families_[4];
  }

  // No base row that is further from the query, in steps, reaches its bar.
  float radius(Index i) {
    Query& query = queries_[i];
    const Index bands = codes.band_errors.size();
    const double search_cost = 1000 + 80 * bands;
    if (query.spent < 4 * search_cost || job.sink.bar(first + i) == query.bar) return query.radius;
    query.bar = job.sink.bar(first + i), query.spent = 0;
    T *const nearest = families_[0], *const furthest = families_[1];
    for (Index b = 0; b < bands; ++b) {
      furthest[b] = codes.span + facts_.errors[i] + codes.band_errors[b];
    }
    for (int t = 0; t < totals_; ++t) {
      bounds_.vary(outputs_ + totals_ + t, codes.band_ends[2 * t + 2], codes.band_ends[2 * t + 3]);
    }
    const auto suffices = [&](float distance) {
      for (Index b = 0; b < bands; ++b) nearest[b] = lesser<T>(distance, furthest[b]);
      const T* const keys =
          best_keys(i, {bands, nearest, furthest, codes.band_ends[0], codes.band_ends[1]});
      return std::all_of(keys, keys + bands, [&](T key) { return key < query.bar; });
    };
    for (float low = 0, high = std::min(query.radius, 2 * codes.span);
         high - low > high / 256 + 0.125f;) {
      const float middle = (low + high) / 2;
      suffices(middle) ? query.radius = high = middle : low = middle;
    }
    return query.radius;
  }

  template <class Fold>
  void fold_each(const Fold& fold) {
    int output = 0;
    for (const FoldCall& call : plan_.folds) {
      T* out[kMostOutputs];
      for (int o = 0; o < call.spec.outputs(); ++o) out[o] = sums_[output++];
      fold(call.spec, out);
    }
  }

  void rescore(Index row, const std::int32_t* columns, Index count) {
    const auto y = gather(columns, count), x = floats_of(job.queries, operand_, row, 1, widened_);
    fold_each([&](FoldSpec spec, T* const* out) {
      folds_.totals(spec, {x.data, count, x.columns, 0}, y, out);
    });
    scorer_.send_listed(row, columns, count);
    rescored_ += count;
  }

  const Plan& plan_;
  const FoldKernelsOf<T>& folds_ = fold_kernels().of<T>();
  const int operand_, outputs_, totals_;
  const Index room_;
  Scorer<T> scorer_;
  Bounds<T> bounds_;
  Buffer<std::uint64_t> words_;
  CodedFacts<T> facts_;
  bool is_negative_ = false;
  std::vector<Query> queries_;
  Buffer<Candidate> candidates_;
  // The ends of the leaves; and the families' four arrays, followed by their keys.
  Columns<T> ends_, families_, sums_;
  Buffer<T> gathered_;
  Scratch<T> widened_;
  Index settled_ = 0, rescored_ = 0;
};

}  // namespace rs
