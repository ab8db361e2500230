// Wide dense rows. A query's bar becomes a radius, beyond which no row can reach it, and a scan of
// the codes lists the rows that may lie within. Each of those is bounded on its own, and the few
// that remain are scored exactly. Wherever that would take longer, the tiles score every pair.
#include <cmath>
#include <utility>

#include "engine/narrow.hpp"
#include "engine/rest_sink.hpp"
#include "engine/scorer.hpp"

namespace rs {
namespace {

constexpr Index kFewestFeatures = 32, kFewestRows = 4096;
// Encoding the rows takes about as long as scoring a tenth as many queries.
constexpr Index kFewestQueries = 192;
// Queries in a task, in one scan of a run of codes, and in the trial of a search that could mirror.
constexpr Index kBand = 96, kStrip = 12, kTrial = 24;
// Candidates wait until there are so many, and are scored so many at a time.
constexpr Index kBatch = 48, kRescored = 32;

// Rough numbers of cycles.
struct Costs {
  // For a pair: in a tile, in a scan of codes, as a candidate, and scored on its own.
  double tile, scan, candidate, rescoring;
  // A tile takes as long as if it had so many more queries.
  double tile_overhead;

  double tiles(Index queries, Index rows) const { return (queries + tile_overhead) * rows * tile; }
};

template <class T>
Costs costs_of(const Search<T>& job) {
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
class CodeWorker {
 public:
  CodeWorker(const Search<T>& job, const Codes<T>& codes)
      : job_(job),
        plan_(job.base.plan),
        codes_(codes),
        costs_(costs_of(job)),
        operand_(plan_.folds[0].left),
        outputs_(plan_.fold_outputs()),
        totals_(plan_.total_outputs()),
        height_(std::min(kBand, job.queries.rows)),
        run_(run_length(codes)),
        room_(run_ + kBatch),
        scan_(tile_scanner(job)),
        scorer_(job, plan_.program),
        bounds_(plan_.program, job.sink.sign, room_),
        words_(height_ * codes.stride),
        facts_(height_),
        lists_(height_ * room_),
        ends_(2 * (outputs_ + totals_), room_),
        families_(5, room_),
        sums_(outputs_, kRescored),
        gathered_(kRescored * codes.features) {
    for (int o = 0; o < outputs_; ++o) {
      bounds_.vary(o, ends_[2 * o], ends_[2 * o + 1]);
      scorer_.set_fold(o, sums_[o]);
    }
  }

  // So many rows' codes stay in the second cache.
  static Index run_length(const Codes<T>& codes) {
    return std::clamp<Index>((1 << 15) / codes.words / 64 * 64, 64, kLongestCodeRun);
  }

  void operator()(Patch patch) {
    row_ = patch.row;
    const auto floats = floats_of(job_.queries, operand_, patch.row, patch.height, widened_);
    is_negative_ = codes_.encode(floats, true, words_.data(), facts_, 0);
    std::fill_n(queries_, patch.height, Query{});
    std::fill_n(sizes_, patch.height, 0);
    // Each try in vain triples the runs that are left to the tiles before the next.
    for (Index first = patch.first, pause = 1; first < patch.end;) {
      job_.runner.checkpoint();
      const Index tried = std::min(first + run_, patch.end);
      const bool paid = filter({patch.row, patch.height, first, tried});
      first = paid ? tried : std::min(tried + pause * run_, patch.end);
      if (!paid) scan({patch.row, patch.height, tried, first});
      pause = paid ? ceil_div(pause, 3) : 3 * pause;
    }
    for (Index i = 0; i < patch.height; ++i) settle(i);
  }

  double cycles() const { return cycles_; }

 private:
  static constexpr T kInfinity = Interval<T>::kInfinity;

  struct Query {
    // The radius holds for this bar. `spent` counts the cycles since, which a smaller one may save.
    T bar = -kInfinity;
    float radius = Interval<float>::kInfinity;
    double spent = Interval<double>::kInfinity;
  };

  void scan(Patch patch) {
    if (patch.first == patch.end) return;
    scan_(patch);
    cycles_ += costs_.tiles(patch.height, patch.end - patch.first);
    for (Index i = 0; i < patch.height; ++i) queries_[patch.row - row_ + i].spent = kInfinity;
  }

  // Deals with one run of base rows, and returns whether codes are worth trying on the next.
  bool filter(Patch run) {
    Index barred = 0;
    while (barred < run.height && job_.sink.bar(row_ + barred) == -kInfinity) ++barred;
    if (barred == run.height) return scan(run), true;
    const Index count = run.end - run.first;
    const double before = cycles_;
    for (Index i = 0; i < run.height; i += kStrip) {
      if (cycles_ - before > costs_.tiles(i + kStrip / 2, count)) {
        return scan({row_ + i, run.height - i, run.first, run.end}), false;
      }
      filter_strip(i, std::min(kStrip, run.height - i), run.first, count);
    }
    return cycles_ - before < costs_.tiles(run.height, count);
  }

  void filter_strip(Index top, Index height, Index first, Index count) {
    float reaches[kStrip];
    Index waiting[kStrip];
    for (Index i = 0; i < height; ++i) {
      reaches[i] = radius(top + i) + facts_.errors[top + i];
      waiting[i] = sizes_[top + i];
    }
    const Matrix<const std::uint64_t> words{&words_[top * codes_.stride], height, codes_.words,
                                            codes_.stride};
    kernels_.select(codes_.gap, {words, &facts_.terms[top], reaches}, codes_.packed(first, count),
                    first, {&lists_[top * room_], height, room_, room_}, sizes_ + top);
    cycles_ += costs_.scan * height * count;

    const double alone = costs_.tiles(1, count);
    const auto cost = [&](Index i) { return (sizes_[top + i] - waiting[i]) * per_candidate_; };
    double total = 0;
    for (Index i = 0; i < height; ++i) total += std::min(cost(i), alone);
    if (total > costs_.tiles(height, count)) {
      std::copy_n(waiting, height, sizes_ + top);
      return scan({row_ + top, height, first, first + count});
    }
    for (Index i = 0; i < height; ++i) {
      if (cost(i) > alone) {
        sizes_[top + i] = waiting[i];
        scan({row_ + top + i, 1, first, first + count});
        continue;
      }
      cycles_ += cost(i), queries_[top + i].spent += cost(i);
      if (sizes_[top + i] >= kBatch) settle(top + i);
    }
  }

  // The best key of each family, whose totals `bounds_` has been given.
  const T* best_keys(Index i, const Families<T>& families) {
    for (int t = 0; t < totals_; ++t) {
      bounds_.fix(outputs_ + t, {job_.totals[t][row_ + i], job_.totals[t][row_ + i]});
    }
    codes_.bound_folds({facts_.own[0][i], facts_.own[1][i]}, is_negative_, families, ends_);
    bounds_.best_keys(families.count, families_[4]);
    return families_[4];
  }

  // No base row that is further from the query, in steps, reaches its bar.
  float radius(Index i) {
    Query& query = queries_[i];
    const Index bands = codes_.band_errors.size();
    const double search_cost = 1000 + 80 * bands;
    if (query.spent < 4 * search_cost || job_.sink.bar(row_ + i) == query.bar) return query.radius;
    query.bar = job_.sink.bar(row_ + i), query.spent = 0;
    T *const nearest = families_[0], *const furthest = families_[1];
    for (Index b = 0; b < bands; ++b) {
      furthest[b] = codes_.span + facts_.errors[i] + codes_.band_errors[b];
    }
    for (int t = 0; t < totals_; ++t) {
      bounds_.vary(outputs_ + totals_ + t, codes_.band_ends[2 * t + 2],
                   codes_.band_ends[2 * t + 3]);
    }
    const auto suffices = [&](float distance) {
      for (Index b = 0; b < bands; ++b) nearest[b] = lesser<T>(distance, furthest[b]);
      const T* const keys =
          best_keys(i, {bands, nearest, furthest, codes_.band_ends[0], codes_.band_ends[1]});
      return std::all_of(keys, keys + bands, [&](T key) { return key < query.bar; });
    };
    for (float low = 0, high = std::min(query.radius, 2 * codes_.span);
         high - low > high / 256 + 0.125f;) {
      const float middle = (low + high) / 2;
      suffices(middle) ? query.radius = high = middle : low = middle;
    }
    return query.radius;
  }

  // Scores those of the query's candidates that could reach its bar.
  void settle(Index i) {
    const Index count = std::exchange(sizes_[i], 0);
    if (count == 0) return;
    const Candidate* const list = &lists_[i * room_];
    for (Index c = 0; c < count; ++c) {
      const auto [column, gap] = list[c];
      const float distance =
          codes_.gap == CodedGap::squared ? std::sqrt(static_cast<float>(gap)) : gap;
      const float error = facts_.errors[i] + codes_.facts.errors[column];
      families_[0][c] = distance - error, families_[1][c] = distance + error;
      families_[2][c] = codes_.facts.own[0][column], families_[3][c] = codes_.facts.own[1][column];
    }
    for (int t = 0; t < totals_; ++t) {
      T* const totals = ends_[2 * (outputs_ + t)];
      for (Index c = 0; c < count; ++c) totals[c] = job_.base.totals[t][list[c].column];
      bounds_.vary(outputs_ + totals_ + t, totals, totals);
    }
    const T* const keys =
        best_keys(i, {count, families_[0], families_[1], families_[2], families_[3]});
    for (Index c = 0; c < count;) {
      const T bar = job_.sink.bar(row_ + i);
      std::int32_t columns[kRescored];
      Index size = 0;
      for (; c < count && size < kRescored; ++c) {
        columns[size] = list[c].column;
        size += !(keys[c] < bar);
      }
      if (size > 0) rescore(row_ + i, columns, size);
    }
    candidates_ += count;
    per_candidate_ = costs_.candidate + costs_.rescoring * rescored_ / candidates_;
  }

  void rescore(Index row, const std::int32_t* columns, Index count) {
    const Index features = codes_.features;
    for (Index c = 0; c < count; ++c) {
      const auto y = floats_of(job_.base.operands, operand_, columns[c], 1, widened_);
      std::copy_n(y.data, features, &gathered_[c * features]);
    }
    const auto x = floats_of(job_.queries, operand_, row, 1, widened_);
    int output = 0;
    for (const FoldCall& call : plan_.folds) {
      T* out[kMostOutputs];
      for (int o = 0; o < call.spec.outputs(); ++o) out[o] = sums_[output++];
      fold_kernels().of<T>().totals(call.spec, {x.data, count, features, 0},
                                    {gathered_.data(), count, features, features}, out);
    }
    scorer_.send_listed(row, columns, count);
    rescored_ += count;
  }

  const Search<T>& job_;
  const Plan& plan_;
  const Codes<T>& codes_;
  const CodeKernels& kernels_ = code_kernels();
  const Costs costs_;
  const int operand_, outputs_, totals_;
  const Index height_, run_, room_;
  std::function<void(Patch)> scan_;
  Scorer<T> scorer_;
  Bounds<T> bounds_;

  // Of the queries from `row_` on.
  Index row_ = 0;
  Buffer<std::uint64_t> words_;
  CodedFacts<T> facts_;
  bool is_negative_ = false;
  Query queries_[kBand];
  Buffer<Candidate> lists_;
  Index sizes_[kBand];

  // The ends of the leaves; and the families' four arrays, followed by their keys.
  Columns<T> ends_, families_, sums_;
  Buffer<T> gathered_;
  Scratch<T> widened_;
  Index candidates_ = 0, rescored_ = 0;
  double per_candidate_ = costs_.candidate, cycles_ = 0;
};

template <class T>
bool suits_codes(const Search<T>& job) {
  const Plan& plan = job.base.plan;
  if (job.base.rows < kFewestRows || !job.can_skip() || !coded_gap(plan)) return false;
  const FoldCall& fold = plan.folds[0];
  const Index features = job.queries.columns(fold.left);
  // Bytes are their own codes.
  return job.queries.numbers(fold.left) && features >= kFewestFeatures &&
         features <= kMostCodedFeatures && !byte_fold(fold, job.queries, job.base.operands);
}

template <class T>
void search_all(const Search<T>& job, const Codes<T>& codes) {
  const Grid grid{kBand, CodeWorker<T>::run_length(codes), costs_of(job).scan / 2,
                  job.extent == Extent::upper_triangle, job.queries.rows < kBand ? 1 : 8};
  for_each_patch(job, grid, [&] { return CodeWorker<T>(job, codes); });
}

}  // namespace

template <class T>
void search_codes(const Search<T>& job) {
  const Base<T>& base = job.base;
  if (!suits_codes(job)) return search_tiles(job);
  // Rows that are searched a second time are an index's, and will be searched again.
  if (base.queries_seen == job.queries.rows && job.queries.rows < kFewestQueries) {
    return search_tiles(job);
  }
  job.runner.stage(0, 0);
  const Codes<T>& codes = base.codes.get(base.plan, base.operands, base.totals, job.runner);
  job.runner.stage(0, 1);
  const bool mirrors = job.extent == Extent::own_rows && (base.plan.symmetric || base.plan.mirror);
  if (!mirrors && !job.reverse) return search_all(job, codes);
  // The tiles would get half of the pairs as mirror images, so a few queries try for twice the
  // gain.
  Search<T> forward = job;
  forward.reverse = nullptr;
  const Index tried = std::min(kTrial, job.queries.rows);
  CodeWorker<T> trial(forward, codes);
  trial({0, tried, 0, base.rows});
  RestSink<T> sink(job.sink, job.queries.rows);
  for (Index row = 0; row < tried; ++row) sink.shield(row);
  const bool pays = 2 * trial.cycles() < costs_of(job).tiles(tried, base.rows);
  const Search<T> rest{
      base, job.queries, job.totals, job.extent, sink, job.runner, pays ? nullptr : job.reverse,
      false};
  pays ? search_all(rest, codes) : search_tiles(rest);
}

template void search_codes(const Search<float>&);
template void search_codes(const Search<double>&);

}  // namespace rs
