#include <memory>
#include <optional>

#include "base/matrix_sink.hpp"
#include "base/threshold_sink.hpp"
#include "bindings/operands.hpp"
#include "bindings/searches.hpp"
#include "engine/condensed_sink.hpp"
#include "engine/joining_sink.hpp"
#include "engine/segments.hpp"
#include "engine/spanning.hpp"

namespace rs::bindings {
namespace {

// One segment of a table, as Python describes it.
struct Part {
  py::object base;
  Index first;
  std::optional<Array<std::int32_t>> positions;
  std::optional<Array<bool>> wanted;
};

// A table to search: one Base, or the segments of several. It keeps alive what those borrow.
template <class T>
class Prepared {
 public:
  Prepared(const py::object& plan, const py::list& list, Index rows, Index most_queries,
           const Job& job)
      : kept_(py::make_tuple(plan, py::tuple(list))),
        plan_(&plan.cast<const Plan&>()),
        most_queries_(most_queries),
        positions_(rows),
        choices_(rows) {
    operands_ = std::make_unique<Operands<T>>(operands<T>(list, rows));
    require_match(*plan_, *operands_, *operands_);
    if (!is_better_in_blocks(*operands_, most_queries)) {
      run(job, [&](Runner& runner) {
        runner.stage(0, 0);
        base_ = std::make_unique<Base<T>>(*plan_, *operands_, most_queries, runner);
      });
    }
    segments_.push_back(own_.emplace(Segment<T>{plan_, operands_.get(), base_.get()}));
  }

  // The rows of `own`, if it is given, are the queries that None stands for.
  Prepared(const py::object& plan, const std::vector<Part>& parts, const std::optional<Part>& own,
           Index positions)
      : kept_(py::make_tuple(plan, parts, own)),
        plan_(&plan.cast<const Plan&>()),
        positions_(positions) {
    require(0 <= positions && positions <= kAnyNumber, "too many positions");
    for (const Part& part : parts) {
      const auto& segment = segments_.emplace_back(checked(part));
      const Index rows = segment.operands->rows;
      choices_ +=
          rows - (segment.wanted ? std::count(segment.wanted, segment.wanted + rows, 0) : 0);
    }
    if (own) own_ = checked(*own);
  }

  bool fits_kernels() const {
    return std::ranges::all_of(segments_,
                               [](auto& s) { return !s.base || s.base->isa == active_isa(); });
  }

  Array<T> matrix(const py::object& list, Index count, const py::object& out,
                  const Job& job) const {
    const Queries asked = queries(list, count);
    auto result = out.is_none() ? Array<T>({count, positions_}) : borrowed<T>(out);
    const auto scores = mutable_view(result);
    require(scores.rows == count && scores.columns == positions_, "out has the wrong shape");
    MatrixSink<T> sink(scores);
    run(job, [&](Runner& runner) {
      blank(scores.data, count * positions_, runner);
      feed(asked, sink, runner);
    });
    return result;
  }

  template <class Out>
  void condensed(Array<Out> out, const Job& job) const {
    const Queries asked = queries(py::none(), positions_, true);
    const Index size = out.size();
    require(size == positions_ * (positions_ - 1) / 2, "out has the wrong size");
    Out* const scores = out.mutable_data();
    CondensedSink<T, Out> sink(scores, positions_);
    run(job, [&](Runner& runner) {
      blank(scores, size, runner);
      feed(asked, sink, runner);
    });
  }

  py::tuple nearest(const py::object& list, Index count, Index k, std::optional<T> threshold,
                    const Job& job) const {
    const Queries asked = queries(list, count);
    // A row is no choice for itself, which narrows the result only if every query is a choice.
    const bool spare = list.is_none() && asked.extent == Extent::other_rows;
    Best<T> best(*plan_, count, choices_ + spare, k, list.is_none());
    if (threshold) best.sink.set_threshold(*threshold);
    run(job, [&](Runner& runner) {
      feed(asked, best.sink, runner);
      runner.stage(1, 1);
      best.sink.finish(runner);
    });
    return best.arrays();
  }

  // Each query's best rows, and each row's best queries if the same pass has found those too.
  py::tuple nearest_both_ways(const py::list& list, Index count, Index k, const Job& job) const {
    if (!base_ || !base_->reversible()) return py::make_tuple(nearest(list, count, k, {}, job));
    const auto rows = queries(list, count).rows;
    Best<T> forward(*plan_, count, base_->rows, k, false);
    Best<T> back(*plan_, base_->rows, count, k, false);
    run(job, [&](Runner& runner) {
      search<T>(*base_, rows, Extent::other_rows, forward.sink, runner, &back.sink);
      forward.sink.finish(runner);
      back.sink.finish(runner);
    });
    if (base_->rows == 0 || back.sink.size(0) == 0) return py::make_tuple(forward.arrays());
    return py::make_tuple(forward.arrays(), back.arrays());
  }

  // None if more than `most` pairs pass.
  py::object pairs(const py::object& list, Index count, T threshold, Index most,
                   const Job& job) const {
    const Queries asked = queries(list, count, plan_->symmetric);
    const bool spare = list.is_none() && asked.extent == Extent::other_rows;
    ThresholdSink<T> sink(count, threshold, plan_->lower_is_better,
                          spare ? Extent::own_rows : asked.extent, most);
    try {
      run(job, [&](Runner& runner) { feed(asked, sink, runner); });
    } catch (const TooManyPairs&) {
      return py::none();
    }
    Array<Index> rows(sink.size()), columns(sink.size());
    Array<T> scores(sink.size());
    Index *const to_rows = rows.mutable_data(), *const to_columns = columns.mutable_data();
    T* const to_scores = scores.mutable_data();
    run(job, [&](Runner& runner) {
      runner.stage(1, 1);
      sink.write(to_rows, to_columns, to_scores, runner);
    });
    return py::make_tuple(rows, columns, scores);
  }

  // Each row's cluster, where pairs at the threshold or beyond join.
  Array<Index> clusters(T threshold, const Job& job) const {
    Array<Index> result(positions_);
    Index* const numbers = result.mutable_data();
    const Queries asked = queries(py::none(), positions_, true);
    run(job, [&](Runner& runner) {
      DisjointSets sets(positions_);
      JoiningSink<T> sink(sets, threshold, plan_->lower_is_better);
      feed(asked, sink, runner);
      sets.number(numbers);
    });
    return result;
  }

  // The rows, columns and scores of the best links that join all rows.
  py::tuple spanning_forest(const Job& job) const {
    require(base_ && most_queries_ >= base_->rows, "expected one table, packed for its own rows");
    const auto links =
        run(job, [&](Runner& runner) { return best_spanning_forest(*base_, runner); });
    Array<std::int32_t> rows(links.size()), columns(links.size());
    Array<T> scores(links.size());
    for (std::size_t i = 0; i < links.size(); ++i) {
      rows.mutable_data()[i] = links[i].row, columns.mutable_data()[i] = links[i].column;
      scores.mutable_data()[i] = plan_->lower_is_better ? -links[i].key : links[i].key;
    }
    return py::make_tuple(rows, columns, scores);
  }

 private:
  struct Queries {
    Operands<T> rows;
    Placement at;
    Extent extent;
  };

  Segment<T> checked(const Part& part) {
    const auto& packed = part.base.cast<const Prepared&>();
    require(packed.operands_ != nullptr, "expected a single base");
    most_queries_ = std::min(most_queries_, packed.most_queries_);
    Segment<T> segment = *packed.own_;
    segment.at.first = part.first;
    const Index rows = segment.operands->rows;
    if (part.positions) {
      const std::int32_t* listed = segment.at.listed = part.positions->data();
      require(part.positions->size() == rows && std::is_sorted(listed, listed + rows),
              "expected a position for each row, in order");
    }
    require(0 <= part.first && part.first <= positions_ &&
                (rows == 0 || (segment.at[0] >= 0 && segment.at[rows - 1] < positions_)),
            "a position is out of range");
    if (part.wanted) {
      require(part.wanted->size() == rows, "expected a flag for each row");
      segment.wanted = reinterpret_cast<const std::uint8_t*>(part.wanted->data());
    }
    return segment;
  }

  // None stands for the table's own rows, of which `once` asks each pair in one direction only.
  Queries queries(const py::object& list, Index count, bool once = false) const {
    require(count <= most_queries_, "expected fewer queries");
    Queries asked{{}, {}, Extent::other_rows};
    if (!list.is_none()) {
      asked.rows = operands<T>(list, count);
    } else if (own_) {
      require(count == positions_, "expected the table's own rows");
      asked = {*own_->operands, own_->at, Extent::other_rows};
      if (segments_.size() == 1 && segments_[0].operands == own_->operands) {
        asked.extent = once ? Extent::upper_triangle : Extent::own_rows;
      }
    } else {
      require(segments_.empty(), "expected queries");
    }
    for (const auto& segment : segments_) {
      require_match(*segment.plan, asked.rows, *segment.operands);
    }
    return asked;
  }

  void feed(const Queries& asked, Sink<T>& sink, Runner& runner) const {
    for (const auto& segment : segments_) {
      search(segment, asked.rows, asked.at, asked.extent, sink, runner);
    }
  }

  // Positions that hold no row score NaN.
  template <class Out>
  void blank(Out* scores, Index size, Runner& runner) const {
    if (choices_ == positions_) return;
    runner.stage(0, 0);
    runner.parallel_ranges(size, 0.5, [&](Index begin, Index end) {
      std::fill(scores + begin, scores + end, std::numeric_limits<Out>::quiet_NaN());
    });
  }

  py::object kept_;
  const Plan* plan_;
  Index most_queries_ = kAnyNumber;
  // How many positions the table has, and how many of those hold a wanted row.
  Index positions_, choices_ = 0;
  std::unique_ptr<Operands<T>> operands_;
  std::unique_ptr<Base<T>> base_;
  std::vector<Segment<T>> segments_;
  std::optional<Segment<T>> own_;
};

template <class T>
void paired(const Plan& plan, const py::list& x_list, const py::list& y_list, Array<T> out,
            const Job& job) {
  const auto x = operands<T>(x_list, out.size()), y = operands<T>(y_list, out.size());
  require_match(plan, x, y);
  T* const scores = out.mutable_data();
  run(job, [&](Runner& runner) { score_paired(plan, x, y, scores, runner); });
}

template <class T>
void register_for(py::module_& module, const char* name) {
  using namespace py::literals;
  py::class_<Prepared<T>>(module, name)
      .def(py::init<const py::object&, const py::list&, Index, Index, const Job&>(), "plan"_a,
           "operands"_a, "rows"_a, "most_queries"_a, "job"_a)
      .def(py::init<const py::object&, const std::vector<Part>&, const std::optional<Part>&,
                    Index>(),
           "plan"_a, "parts"_a, "own"_a, "positions"_a)
      .def_property_readonly("fits_kernels", &Prepared<T>::fits_kernels)
      .def("matrix", &Prepared<T>::matrix, "queries"_a, "rows"_a, "out"_a, "job"_a)
      .def("condensed", &Prepared<T>::template condensed<double>, "out"_a.noconvert(), "job"_a)
      .def("condensed", &Prepared<T>::template condensed<float>, "out"_a.noconvert(), "job"_a)
      .def("nearest", &Prepared<T>::nearest, "queries"_a, "rows"_a, "k"_a, "threshold"_a, "job"_a)
      .def("nearest_both_ways", &Prepared<T>::nearest_both_ways, "queries"_a, "rows"_a, "k"_a,
           "job"_a)
      .def("clusters", &Prepared<T>::clusters, "threshold"_a, "job"_a)
      .def("spanning_forest", &Prepared<T>::spanning_forest, "job"_a)
      .def("pairs", &Prepared<T>::pairs, "queries"_a, "rows"_a, "threshold"_a, "most"_a, "job"_a);
  module.def("paired", paired<T>, "plan"_a, "x"_a, "y"_a, "out"_a.noconvert(), "job"_a);
}

}  // namespace

void register_engine(py::module_ module) {
  using namespace py::literals;
  py::class_<Part>(module, "Part")
      .def(py::init<py::object, Index, std::optional<Array<std::int32_t>>,
                    std::optional<Array<bool>>>(),
           "base"_a, "first"_a, "positions"_a, "wanted"_a);
  register_for<double>(module, "DoubleBase");
  register_for<float>(module, "FloatBase");
}

}  // namespace rs::bindings
