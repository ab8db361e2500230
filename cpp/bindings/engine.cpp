#include <optional>

#include "base/threshold_sink.hpp"
#include "bindings/operands.hpp"
#include "bindings/searches.hpp"
#include "engine/condensed_sink.hpp"

namespace rs::bindings {
namespace {

// A Base with the Python objects that it borrows.
template <class T>
class Prepared {
 public:
  Prepared(const py::object& plan, const py::list& list, Index rows, Index most_queries,
           const Job& job)
      : plan_(plan), operands_(list), most_queries_(most_queries) {
    const auto& compiled = plan.cast<const Plan&>();
    auto own = operands<T>(list, rows);
    require_match(compiled, own, own);
    run(job, [&](Runner& runner) {
      runner.stage(0, 0);
      base_.emplace(compiled, std::move(own), most_queries, runner);
    });
  }

  bool fits_kernels() const { return base_->isa == active_isa(); }

  Array<T> matrix(const py::object& list, Index count, const py::object& out,
                  const Job& job) const {
    const auto [rows, extent] = queries(list, count);
    auto scores = out.is_none() ? Array<T>({count, base_->rows}) : borrowed<T>(out);
    fill_matrix(*base_, rows, extent, scores, [&](const auto& work) { run(job, work); });
    return scores;
  }

  template <class Out>
  void condensed(Array<Out> out, const Job& job) const {
    const auto rows = queries(py::none(), base_->rows).first;
    require(out.size() == rows.rows * (rows.rows - 1) / 2, "out has the wrong size");
    CondensedSink<T, Out> sink(out.mutable_data(), rows.rows);
    run(job, [&](Runner& runner) { search(*base_, rows, Extent::upper_triangle, sink, runner); });
  }

  py::tuple nearest(const py::object& list, Index count, Index k, const Job& job) const {
    const auto [rows, extent] = queries(list, count);
    return find_nearest(*base_, rows, extent, k, [&](const auto& work) { run(job, work); });
  }

  // Also each base row's best queries. None if that would take a second pass anyway.
  py::object nearest_both_ways(const py::list& list, Index count, Index k, const Job& job) const {
    if (!base_->reversible()) return py::none();
    const auto rows = queries(list, count).first;
    Best<T> forward(base_->plan, count, base_->rows, k, false);
    Best<T> back(base_->plan, base_->rows, count, k, false);
    run(job, [&](Runner& runner) {
      search<T>(*base_, rows, Extent::other_rows, forward.sink, runner, &back.sink);
      forward.sink.finish(runner);
      back.sink.finish(runner);
    });
    return py::make_tuple(forward.arrays(), back.arrays());
  }

  // None if more than `most` pairs pass.
  py::object pairs(const py::object& list, Index count, T threshold, Index most,
                   const Job& job) const {
    auto [asked, extent] = queries(list, count);
    if (list.is_none() && base_->plan.symmetric) extent = Extent::upper_triangle;
    ThresholdSink<T> sink(count, threshold, base_->plan.lower_is_better, extent, most);
    try {
      run(job, [&](Runner& runner) { search(*base_, asked, extent, sink, runner); });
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

 private:
  // None stands for the base's own rows.
  std::pair<Operands<T>, Extent> queries(const py::object& list, Index count) const {
    require(count <= most_queries_, "expected fewer queries");
    if (list.is_none()) {
      require(count == base_->rows, "expected the base's own rows");
      return {base_->operands, Extent::own_rows};
    }
    auto rows = operands<T>(list, count);
    require_match(base_->plan, rows, base_->operands);
    return {std::move(rows), Extent::other_rows};
  }

  py::object plan_;
  py::tuple operands_;
  Index most_queries_;
  std::optional<Base<T>> base_;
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
      .def_property_readonly("fits_kernels", &Prepared<T>::fits_kernels)
      .def("matrix", &Prepared<T>::matrix, "queries"_a, "rows"_a, "out"_a, "job"_a)
      .def("condensed", &Prepared<T>::template condensed<double>, "out"_a.noconvert(), "job"_a)
      .def("condensed", &Prepared<T>::template condensed<float>, "out"_a.noconvert(), "job"_a)
      .def("nearest", &Prepared<T>::nearest, "queries"_a, "rows"_a, "k"_a, "job"_a)
      .def("nearest_both_ways", &Prepared<T>::nearest_both_ways, "queries"_a, "rows"_a, "k"_a,
           "job"_a)
      .def("pairs", &Prepared<T>::pairs, "queries"_a, "rows"_a, "threshold"_a, "most"_a, "job"_a);
  module.def("paired", paired<T>, "plan"_a, "x"_a, "y"_a, "out"_a.noconvert(), "job"_a);
}

}  // namespace

void register_engine(py::module_ module) {
  register_for<double>(module, "DoubleBase");
  register_for<float>(module, "FloatBase");
}

}  // namespace rs::bindings
