// Passes over rows that check or prepare them.
#include "kernels/base/arrays.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <span>
#include <string_view>

#include "base/buffer.hpp"
#include "bindings/limits.hpp"
#include "bindings/support.hpp"
#include "kernels/engine/transforms.hpp"

namespace rs::bindings {
namespace {

// Calls use(array) with an array of floats or of doubles, sooner than an overload would be found.
template <class Use>
auto with_floats(py::handle array, const Use& use) {
  if (Array<double>::check_(array)) return use(py::reinterpret_borrow<Array<double>>(array));
  require(Array<float>::check_(array), "expected a contiguous array of floats");
  return use(py::reinterpret_borrow<Array<float>>(array));
}

// Merges survey_range(begin, end) over all ranges. The progress bar stays where it is.
template <class SurveyRange>
Survey merged(Index count, double nanoseconds_each, const Job& job,
              const SurveyRange& survey_range) {
  Survey all{INFINITY, -INFINITY, INFINITY, true};
  std::mutex mutex;
  run(job, [&](Runner& runner) {
    runner.stage(0, 0);
    runner.parallel_ranges(count, nanoseconds_each, [&](Index begin, Index end) {
      const Survey part = survey_range(begin, end);
      const std::lock_guard lock(mutex);
      all = {std::min(all.least, part.least), std::max(all.greatest, part.greatest),
             std::min(all.least_peak, part.least_peak), all.finite && part.finite};
    });
  });
  return all;
}

Survey survey(py::handle array, const Job& job) {
  return with_floats(array, [&]<class T>(const Array<T>& floats) {
    const auto rows = view(floats);
    return merged(rows.rows, 2 + rows.columns * 0.15, job, [&](Index begin, Index end) {
      return array_kernels().of<T>().survey(rows.band(begin, end - begin));
    });
  });
}

bool admit(const Limits& limits, py::handle array, const Job& job) {
  return limits.admit(survey(array, job));
}

void require_row_starts(const Array<Index>& row_starts, Index entries) {
  const std::span starts(row_starts.data(), row_starts.size());
  require(!starts.empty() && starts.front() == 0 && starts.back() == entries &&
              std::ranges::is_sorted(starts),
          "sparse rows are damaged");
}

bool admit_sparse(const Limits& limits, const Array<Index>& row_starts, py::handle array,
                  const Job& job) {
  const Index* const starts = row_starts.data();
  const Index rows = row_starts.size() - 1;
  return with_floats(array, [&]<class T>(const Array<T>& floats) {
    const T* const values = floats.data();
    require_row_starts(row_starts, floats.size());
    const auto has_peak = [&](std::span<const T> row) {
      return std::ranges::any_of(row, [&](T v) { return std::abs(v) >= limits.least_peak; }) ||
             std::ranges::all_of(row, [](T v) { return v == 0; });
    };
    const double cost = 2 + 0.15 * floats.size() / (rows + 1);
    return limits.admit(merged(rows, cost, job, [&](Index begin, Index end) {
      const Index size = starts[end] - starts[begin];
      Survey found = array_kernels().of<T>().survey({values + starts[begin], 1, size, size});
      // That was the peak of all these rows together.
      for (Index row = begin; row < end; ++row) {
        if (!has_peak({values + starts[row], values + starts[row + 1]})) found.least_peak = 0;
      }
      return found;
    }));
  });
}

py::object centred(py::handle array, const Job& job) {
  return with_floats(array, [&]<class T>(const Array<T>& floats) -> py::object {
    const auto rows = view(floats);
    Array<T> result({rows.rows, rows.columns});
    const auto out = mutable_view(result);
    run(job, [&](Runner& runner) {
      runner.parallel_ranges(rows.rows, 5 + rows.columns * 0.5, [&](Index begin, Index end) {
        array_kernels().of<T>().centre(rows.band(begin, end - begin), out[begin]);
      });
    });
    return result;
  });
}

py::object ranks(const Array<Index>& row_starts, py::handle array, const Job& job) {
  const Index* const starts = row_starts.data();
  const Index rows = row_starts.size() - 1;
  return with_floats(array, [&]<class T>(const Array<T>& floats) -> py::object {
    require_row_starts(row_starts, floats.size());
    Array<T> result(floats.size());
    const T* const values = floats.data();
    T* const out = result.mutable_data();
    run(job, [&](Runner& runner) {
      runner.stage(0, 0);
      runner.parallel_ranges(
          rows, 5 + 10.0 * starts[rows] / (rows + 1), [&](Index begin, Index end) {
            Index most = 0;
            for (Index i = begin; i < end; ++i) most = std::max(most, starts[i + 1] - starts[i]);
            require(most <= INT32_MAX, "a row is too long to rank");
            const Buffer<T> keys(2 * most);
            const Buffer<std::int32_t> positions(2 * most);
            for (Index i = begin; i < end; ++i) {
              transform_kernels().of<T>().rank(
                  values + starts[i], starts[i + 1] - starts[i], {keys.data(), positions.data()},
                  {keys.data() + most, positions.data() + most}, out + starts[i]);
            }
          });
    });
    return result;
  });
}

Projection projection(const Array<double>& panels, Index columns) {
  require(panels.ndim() == 3 && columns >= 0 &&
              panels.shape(0) == ceil_div(columns, kProjectionPanel) &&
              panels.shape(2) == kProjectionPanel,
          "the matrix is damaged");
  return {panels.data(), panels.shape(1), columns};
}

py::object projected(py::handle array, const Array<double>& panels, Index columns, const Job& job) {
  constexpr Index band = 48;
  const Projection matrix = projection(panels, columns);
  return with_floats(array, [&]<class T>(const Array<T>& floats) -> py::object {
    const auto rows = view(floats);
    require(rows.columns == matrix.rows, "the matrix does not fit the rows");
    Array<T> result({rows.rows, columns});
    const auto out = mutable_view(result);
    const double cost = 0.1 * rows.rows * panels.size();
    run(job, [&](Runner& runner) {
      runner.stage(0, 0);
      runner.parallel_for(ceil_div(rows.rows, band), cost, [&](Index task, int) {
        const Index first = task * band;
        transform_kernels().of<T>().project(rows.band(first, std::min(band, rows.rows - first)),
                                            matrix, out[first]);
      });
    });
    return result;
  });
}

py::object projected_sparse(const Array<Index>& row_starts, const Array<std::int32_t>& features,
                            py::handle array, const Array<double>& panels, Index columns,
                            const Job& job) {
  const Projection matrix = projection(panels, columns);
  const Index* const starts = row_starts.data();
  const Index rows = row_starts.size() - 1;
  const std::span indices(features.data(), features.size());
  return with_floats(array, [&]<class T>(const Array<T>& floats) -> py::object {
    require_row_starts(row_starts, floats.size());
    require(features.size() == floats.size() &&
                std::ranges::all_of(indices, [&](Index i) { return i >= 0 && i < matrix.rows; }),
            "the matrix does not fit the rows");
    Array<T> result({rows, columns});
    const T* const values = floats.data();
    const auto out = mutable_view(result);
    const double cost = 5 + 0.3 * columns * starts[rows] / (rows + 1);
    run(job, [&](Runner& runner) {
      runner.stage(0, 0);
      runner.parallel_ranges(rows, cost, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) {
          transform_kernels().of<T>().project_sparse(indices.data() + starts[i], values + starts[i],
                                                     starts[i + 1] - starts[i], matrix, out[i]);
        }
      });
    });
    return result;
  });
}

// RDKit's binary form of a bit vector: three 32-bit numbers (the version, the length and the number
// of set bits), then the gap before each set bit, in one to four bytes.
void read_gaps(std::string_view bytes, std::uint8_t* row, Index features) {
  constexpr int kTagBits[] = {1, 2, 3, 3};
  constexpr Index kLeastGap[] = {0, 1 << 7, (1 << 7) + (1 << 14), (1 << 7) + (1 << 14) + (1 << 21)};
  std::size_t at = 0;
  const auto next = [&](int size) {
    require(at + size <= bytes.size(), "an RDKit vector ends too soon");
    Index number = 0;
    for (int i = 0; i < size; ++i) number |= Index{static_cast<std::uint8_t>(bytes[at++])} << 8 * i;
    return number;
  };
  require(next(4) == 0xFFFFFFE0, "an RDKit vector is of an unknown version");
  require(next(4) == features, "RDKit vectors differ in length");
  for (Index left = next(4), feature = -1; left > 0; --left) {
    const Index first = next(1);
    const int more = std::min(std::countr_one(static_cast<unsigned>(first)), 3);
    feature += 1 + ((first | next(more) << 8) >> kTagBits[more]) + kLeastGap[more];
    require(feature < features, "an RDKit vector has a bit past its end");
    row[feature / 8] |= 0x80 >> feature % 8;
  }
}

void read_rdkit_bits(const std::vector<std::string_view>& vectors, Array<std::uint8_t> out,
                     Index features) {
  const auto rows = mutable_view(out);
  require(rows.rows == std::ssize(vectors) && features <= rows.columns * 8, "out is too small");
  for (Index i = 0; i < rows.rows; ++i) read_gaps(vectors[i], rows[i], features);
}

}  // namespace

void register_arrays(py::module_ module) {
  using namespace py::literals;
  py::class_<Survey>(module, "Survey")
      .def_readonly("least", &Survey::least)
      .def_readonly("greatest", &Survey::greatest)
      .def_readonly("finite", &Survey::finite);
  module.def("survey", survey, "rows"_a, "job"_a);
  py::class_<Limits>(module, "Limits")
      .def(py::init<double, double, double>(), "least"_a, "greatest"_a, "least_peak"_a)
      .def("admit", admit, "rows"_a, "job"_a)
      .def("admit_sparse", admit_sparse, "starts"_a, "values"_a, "job"_a);
  module.def("centred", centred, "rows"_a, "job"_a);
  module.def("ranks", ranks, "starts"_a, "values"_a, "job"_a);
  module.attr("PROJECTION_PANEL") = kProjectionPanel;
  module.def("projected", projected, "rows"_a, "panels"_a, "columns"_a, "job"_a);
  module.def("projected_sparse", projected_sparse, "starts"_a, "indices"_a, "values"_a, "panels"_a,
             "columns"_a, "job"_a);
  module.def("read_rdkit_bits", read_rdkit_bits, "vectors"_a, "out"_a.noconvert(), "features"_a);
}

}  // namespace rs::bindings
