#include <optional>
#include <tuple>

#include "base/threshold_sink.hpp"
#include "bindings/operands.hpp"
#include "bindings/searches.hpp"

namespace rs::bindings {
namespace {

// A Base with the Python objects that it borrows.
template <class T>
class Prepared {
 public:
  Prepared(const py::object& plan, const py::list& list, Index rows, bool one_query, const Job& job)
      : borrowed_(py::make_tuple(plan, py::tuple(list))), one_query_(one_query) {
    const auto& compiled = plan.cast<const Plan&>();
    auto own = operands<T>(list, rows);
    require_match(compiled, own, own);
    run(job, [&](Runner& runner) { base_.emplace(compiled, std::move(own), one_query, runner); });
  }

  void matrix(const py::object& list, Array<T> out, const Job& job) const {
    const auto [rows, extent] = queries(list, view(out).rows);
    fill_matrix(*base_, rows, extent, out, [&](const auto& work) { run(job, work); });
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
    auto asked = queries(list, count);
    if (list.is_none() && base_->plan.symmetric) asked.second = Extent::upper_triangle;
    ThresholdSink<T> sink(count, threshold, base_->plan.lower_is_better, asked.second, most);
    try {
      run(job, [&](Runner& runner) { search(*base_, asked.first, asked.second, sink, runner); });
    } catch (const TooManyPairs&) {
      return py::none();
    }
    Array<Index> rows(sink.size()), columns(sink.size());
    Array<T> scores(sink.size());
    const std::tuple out(rows.mutable_data(), columns.mutable_data(), scores.mutable_data());
    run(job, [&](Runner& runner) {
      runner.stage(1, 1);
      sink.write(std::get<0>(out), std::get<1>(out), std::get<2>(out), runner);
    });
    return py::make_tuple(rows, columns, scores);
  }

 private:
  // None stands for the base's own rows.
  std::pair<Operands<T>, Extent> queries(const py::object& list, Index count) const {
    require(count == 1 || !one_query_, "expected one query");
    if (list.is_none()) {
      require(count == base_->rows, "expected the base's own rows");
      return {base_->operands, Extent::own_rows};
    }
    auto rows = operands<T>(list, count);
    require_match(base_->plan, rows, base_->operands);
    return {std::move(rows), Extent::other_rows};
  }

  py::tuple borrowed_;
  bool one_query_;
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
  py::class_<Prepared<T>>(module, name)
      .def(py::init<const py::object&, const py::list&, Index, bool, const Job&>())
      .def("matrix", &Prepared<T>::matrix, py::arg(), py::arg().noconvert(), py::arg())
      .def("nearest", &Prepared<T>::nearest)
      .def("nearest_both_ways", &Prepared<T>::nearest_both_ways)
      .def("pairs", &Prepared<T>::pairs);
  module.def("paired", paired<T>, py::arg(), py::arg(), py::arg(), py::arg().noconvert(),
             py::arg());
}

}  // namespace

void register_engine(py::module_ module) {
  register_for<double>(module, "DoubleBase");
  register_for<float>(module, "FloatBase");
}

}  // namespace rs::bindings
