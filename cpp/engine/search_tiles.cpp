// Dense and bit rows: fold a tile, score it while it is in cache, and hand it to the sink.
#include <numeric>

#include "engine/narrow.hpp"
#include "engine/scorer.hpp"

namespace rs {
namespace {

// For fewer queries, packing a tile of bytes takes longer than it saves.
constexpr Index kFewestForByteTiles = 4;

struct Tiling {
  Grid grid;
  // Queries folded at a time. Shallow folds take few, so that their sums stay in the first cache.
  Index strip;
  // Each tile above the diagonal also gives its mirror image.
  bool mirrored;
};

// The mean number of features in a query of bit rows, which is what a pair costs.
template <class T>
double mean_size(const Search<T>& job) {
  if (job.base.plan.totals.empty() || job.queries.numbers(job.base.plan.totals[0].left)) return 0;
  return std::accumulate(job.totals[0], job.totals[0] + job.queries.rows, 0.0) / job.queries.rows;
}

template <class T>
Tiling choose_tiling(const Search<T>& job, bool may_mirror) {
  const Plan& plan = job.base.plan;
  Index depth = 0;
  bool bits = false, unpacked = false;
  Index bytes_in_place = 0;
  for (const auto& fold : plan.folds) {
    const bool dense = job.queries.numbers(fold.left);
    unpacked |= dense && !job.base.panels[fold.right].if_built();
    bits |= !dense;
    if (!dense && !job.packs_bits) {
      bytes_in_place += job.queries.bits(fold.left).columns;
    }
    if (!dense) continue;
    const bool is_byte_tile =
        job.queries.rows >= kFewestForByteTiles && byte_fold(fold, job.queries, job.base.operands);
    depth += ceil_div(job.queries.columns(fold.left), is_byte_tile ? sizeof(T) : 1) *
             fold.spec.outputs() * fold.spec.traits.cost;
  }
  const double folding =
      depth * sizeof(T) * 2.5e-3 + bytes_in_place * 0.04 + (bits ? 0.1 + mean_size(job) * 1e-3 : 0);
  const double cost = folding + 0.02 * sizeof(T) * (1 + plan.program.instructions.size());
  // A mirror image costs a transposition and scattered writes.
  const bool mirrored = may_mirror && job.extent == Extent::own_rows &&
                        (plan.symmetric || plan.mirror) && folding >= 0.11 * sizeof(T) &&
                        job.base.rows > 2 * Panels<T>::kAlignment;
  const bool triangle = mirrored || job.extent == Extent::upper_triangle;
  // A multiple of every register tile's height and of every panel's width.
  constexpr Index side = 3 * Panels<T>::kAlignment;
  if (bits)
    return {{kBitBlock, kBitBlock, cost, triangle, 4}, mirrored || depth ? side : 1, mirrored};
  if (unpacked) {
    // Each tile packs its own rows, which many queries must share.
    constexpr Index height = 192;
    const Index width = job.queries.rows < kFewestForByteTiles && !job.reverse ? kRun : height;
    return {{height, width, cost, triangle}, height, mirrored || job.reverse};
  }
  if (mirrored || job.reverse || depth > 256) {
    return {{side, side, cost, triangle}, side, mirrored || job.reverse};
  }
  return {{side, kRun, cost, triangle}, 12, false};
}

template <class T>
class TileWorker {
 public:
  TileWorker(const Search<T>& job, const Tiling& tiling)
      : job_(job),
        plan_(job.base.plan),
        tiling_(tiling),
        outputs_(plan_.fold_outputs()),
        height_(std::min(tiling.strip, job.queries.rows)),
        // One vector more than a power of two, so that a tile's rows fall in different cache sets.
        stride_(round_up(std::min(tiling.grid.width, job.base.rows), kVector) + kVector),
        tiles_((outputs_ + tiling.mirrored) * height_ * stride_),
        image_(tiling.mirrored ? stride_ * (height_ + kVector) : 0),
        scorer_(job, plan_.program) {
    if (tiling.mirrored && !plan_.symmetric) mirror_.emplace(job, *plan_.mirror);
  }

  void operator()(Patch patch) {
    for (const auto& fold : plan_.folds) {
      if (job_.queries.numbers(fold.left)) continue;
      features_.resize(job_.queries.list.size());
      if (!job_.packs_bits) continue;
      features_[fold.left].assign(job_.queries.bits(fold.left).band(patch.row, patch.height));
    }
    for (Index first = patch.first; first < patch.end; first += tiling_.grid.width) {
      job_.runner.checkpoint();
      const Index end = std::min(first + tiling_.grid.width, patch.end);
      const bool diagonal =
          tiling_.mirrored && !job_.reverse && first == patch.row && features_.empty();
      const bool clipped = job_.extent == Extent::upper_triangle && features_.empty() &&
                           first < patch.row + patch.height;
      // A tile on the diagonal is cut into smaller squares, of which again only half are needed.
      constexpr Index square = Panels<T>::kAlignment;
      const Index step = diagonal || clipped ? std::min(square, tiling_.strip) : tiling_.strip;
      for (Index i = 0; i < patch.height; i += step) {
        const Index row = patch.row + i, height = std::min(step, patch.height - i);
        if (diagonal) process({row, height, row, row + height}, i);
        const Index from = clipped ? std::max(first, row / square * square) : first;
        process({row, height, diagonal ? row + height : from, end}, i);
      }
    }
  }

 private:
  static constexpr Index kVector = Evaluator<T>::kVector;

  Matrix<T> tile(int number, Index height, Index width) const {
    return {tiles_.data() + number * height_ * stride_, height, width, stride_};
  }
  T* tile_row(int number, Index i) const { return tile(number, 0, 0)[i]; }

  void process(Patch strip, Index row_in_band) {
    if (strip.first >= strip.end) return;
    fold(strip, row_in_band);
    score(strip);
  }

  void fold(Patch strip, Index row_in_band) {
    int output = 0;
    const Index count = strip.end - strip.first;
    for (const FoldCall& call : plan_.folds) {
      T* out[kMostOutputs];
      for (int o = 0; o < call.spec.outputs(); ++o) out[o] = tile_row(output++, 0);
      if (const auto* columns = job_.base.bit_columns[call.right].if_built();
          columns && job_.packs_bits) {
        for (Index i = 0; i < strip.height; ++i) {
          bits_.count(columns->block(strip.first), features_[call.left][row_in_band + i],
                      out[0] + i * stride_);
        }
        continue;
      }
      if (!job_.queries.numbers(call.left)) {
        const BitRows x = job_.queries.bits(call.left);
        const BitRows y = job_.base.operands.bits(call.right).band(strip.first, count);
        for (Index i = 0; i < strip.height; ++i) {
          // A stride of 0 repeats the query.
          bits_.rowwise({x[strip.row + i], count, x.columns, 0}, y, out[0] + i * stride_);
        }
        continue;
      }
      if (const auto kind = byte_fold(call, job_.queries, job_.base.operands)) {
        fold_bytes(*kind, job_.queries.narrow(call.left)->band(strip.row, strip.height),
                   job_.base.operands.narrow(call.right)->band(strip.first, count), out[0]);
        continue;
      }
      const auto x = floats_of(job_.queries, call.left, strip.row, strip.height, x_floats_);
      if (const auto* panels = job_.base.panels[call.right].if_built()) {
        fold_packed(job_, call, x, strip.row, panels->from(strip.first), job_.base.totals,
                    strip.first, count, out, stride_);
      } else if (const auto* y = job_.base.operands.dense(call.right);
                 y && x.rows == 1 && call.squares < 0) {
        folds_.totals(call.spec, {x.data, count, x.columns, 0}, y->band(strip.first, count), out);
      } else {
        fold_unpacked(call, x, strip, out);
      }
    }
  }

  // These base rows become panels only a few at a time.
  void fold_unpacked(const FoldCall& call, Matrix<const T> x, Patch strip, T** out) {
    constexpr Index step = Panels<T>::kAlignment;
    const Index width = array_kernels().panel_bytes / sizeof(T);
    for (Index first = strip.first; first < strip.end; first += step) {
      const Index count = std::min(step, strip.end - first);
      T* const panels = y_panels_.with_room(count * x.columns);
      for (Index j = 0; j < count; j += width) {
        const auto y = floats_of(job_.base.operands, call.right, first + j,
                                 std::min(width, count - j), y_floats_);
        array_kernels().of<T>().transpose(y, panels + j * x.columns, y.rows);
      }
      fold_packed(job_, call, x, strip.row, panels, job_.base.totals, first, count, out, stride_);
      for (int o = 0; o < call.spec.outputs(); ++o) out[o] += count;
    }
  }

  void fold_bytes(ByteFold kind, NarrowRows x, NarrowRows y, T* out) {
    static_assert(kRun <= kWidestByteTile);
    const auto& kernels = narrow_kernels().of<T>();
    if (x.rows >= kFewestForByteTiles) {
      const Index words = std::min(kByteTileWords, x.columns) * round_up(y.rows, 32);
      return kernels.tile(kind, x, y, out, stride_, y_words_.with_room(words));
    }
    for (Index i = 0; i < x.rows; ++i) {
      kernels.rowwise(kind, {x[i], y.rows, x.columns, 0, x.type}, y, out + i * stride_);
    }
  }

  void score(Patch strip) {
    const Index count = strip.end - strip.first;
    const bool reflect = job_.reverse || (tiling_.mirrored && strip.first > strip.row);
    for (Index i = 0; i < strip.height; ++i) {
      if (is_plain_root_ && !reflect && !any_root_reaches_bar(strip.row + i, tile_row(0, i), count))
        continue;
      for (int o = 0; o < outputs_; ++o) scorer_.set_fold(o, tile_row(o, i));
      T* const spare = reflect ? tile_row(outputs_, i) : scorer_.spare();
      scorer_.send(strip.row + i, strip.first, count, spare);
      if (!reflect || !mirror_) continue;
      for (int o = 0; o < outputs_; ++o) mirror_->set_fold(o, tile_row(o, i));
      try {
        mirror_->score(strip.row + i, strip.first, count, spare);
      } catch (const OutOfRange& error) {
        if (job_.reverse) throw;
        throw OutOfRange{error.column, error.row, error.failure};
      }
    }
    if (reflect) send_mirror_image(strip);
  }

  // Of few features, the roots take as long as the sums, and a search needs hardly any of them.
  bool any_root_reaches_bar(Index row, const T* sums, Index count) const {
    const T bar = job_.sink.bar(row), slack = 1 + 4 * std::numeric_limits<T>::epsilon();
    return first_at_least_(sums, count, -1, -(bar * bar * slack)) < count;
  }

  // Whether this is a search for the least square roots of the first fold.
  bool searches_plain_roots() const {
    const auto& program = plan_.program.instructions;
    return !job_.sink.destination().data && job_.sink.sign < 0 && program.size() == 1 &&
           program[0].op == Op::root && program[0].parameters[0] == 0.5 &&
           program[0].arguments[0] == 0;
  }

  void send_mirror_image(Patch strip) {
    const Index count = strip.end - strip.first;
    const Matrix<T> matrix = job_.sink.destination();
    const Matrix<T> scores = matrix.data && !mirror_
                                 ? matrix.block(strip.row, strip.first, strip.height, count)
                                 : tile(outputs_, strip.height, count);
    const Matrix<T> image{image_.data(), count, strip.height, height_ + kVector};
    array_kernels().of<T>().transpose(scores.readonly(), image.data, image.stride);
    Sink<T>& sink = job_.reverse ? *job_.reverse : job_.sink;
    for (Index j = 0; j < count; ++j) sink.take(strip.first + j, strip.row, image[j], strip.height);
  }

  const Search<T>& job_;
  const Plan& plan_;
  const Tiling tiling_;
  const FoldKernelsOf<T>& folds_ = fold_kernels().of<T>();
  const BitKernelsOf<T>& bits_ = bit_kernels().of<T>();
  const decltype(ArrayKernelsOf<T>::first_at_least) first_at_least_ =
      array_kernels().of<T>().first_at_least;
  const bool is_plain_root_ = searches_plain_roots();
  int outputs_;
  Index height_, stride_;
  Buffer<T> tiles_, image_;
  Scorer<T> scorer_;
  std::optional<Scorer<T>> mirror_;
  std::vector<FeatureLists> features_;
  Scratch<T> x_floats_, y_floats_, y_panels_;
  Scratch<std::uint64_t> y_words_;
};

}  // namespace

template <class T>
void search_tiles(const Search<T>& job) {
  if (job.base.queries_seen > 1) {
    job.runner.stage(0, 0);
    job.base.pack_dense_rows(job.runner);
    job.runner.stage(0, 1);
  }
  const Tiling tiling = choose_tiling(job, true);
  for_each_patch(job, tiling.grid, [&] { return TileWorker<T>(job, tiling); });
}

template <class T>
std::function<void(Patch)> tile_scanner(const Search<T>& job) {
  const auto worker = std::make_shared<TileWorker<T>>(job, choose_tiling(job, false));
  return [worker](Patch patch) { (*worker)(patch); };
}

template std::function<void(Patch)> tile_scanner(const Search<float>&);
template std::function<void(Patch)> tile_scanner(const Search<double>&);
template void search_tiles(const Search<float>&);
template void search_tiles(const Search<double>&);

}  // namespace rs
