// Passes over rows that check or prepare them.
#include "kernels/base/arrays.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <span>
#include <string_view>

#include "bindings/limits.hpp"
#include "bindings/support.hpp"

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

bool admit_sparse(const Limits& limits, const Array<Index>& row_starts, py::handle array,
                  const Job& job) {
  const Index* const starts = row_starts.data();
  const Index rows = row_starts.size() - 1;
  return with_floats(array, [&]<class T>(const Array<T>& floats) {
    const T* const values = floats.data();
    require(rows >= 0 && starts[0] == 0 && starts[rows] == floats.size() &&
                std::is_sorted(starts, starts + rows + 1),
            "sparse rows are damaged");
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
  module.def("read_rdkit_bits", read_rdkit_bits, "vectors"_a, "out"_a.noconvert(), "features"_a);
}

}  // namespace rs::bindings
