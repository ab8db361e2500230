#include <pybind11/native_enum.h>

#include "bindings/support.hpp"
#include "relations/chain.hpp"
#include "relations/neighbors.hpp"
#include "relations/products.hpp"

namespace rs::bindings {
namespace {

// Calls body with the array as the first of the types that it has.
template <class T, class... Others, class Body>
py::object as_one_of(const py::array& array, const Body& body) {
  if (Array<T>::check_(array)) return body(py::reinterpret_borrow<Array<T>>(array));
  if constexpr (sizeof...(Others) > 0) return as_one_of<Others...>(array, body);
  throw py::type_error("expected a contiguous array of unsigned integers or floats");
}

template <class Body>
py::object as_keys(const py::array& array, const Body& body) {
  return as_one_of<double, float, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(array,
                                                                                             body);
}

template <class T>
Matrix<const T> square(const Array<T>& array) {
  const auto s = view(array);
  require(s.rows == s.columns, "expected a square matrix");
  return s;
}

py::object compose(const py::array& left, const py::array& right, TNorm norm, bool negative,
                   const Job& job) {
  return as_keys(left, [&]<class T>(const Array<T>& typed) {
    const Array<T> other(right);
    const auto a = view(typed), b = view(other);
    require(a.columns == b.rows, "the shapes do not fit");
    Array<T> result({a.rows, b.columns});
    const auto out = mutable_view(result);
    run(job, [&](Runner& runner) { relations::compose(runner, norm, negative, a, b, out); });
    return result;
  });
}

template <class T>
bool is_small_key_matrix(const py::array& array) {
  constexpr Index kMostCells = 1024;
  if (!Array<T>::check_(array) || array.ndim() != 2) return false;
  if (array.size() == 0 || array.size() > kMostCells) return false;
  if (reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) != 0) return false;
  const T* const cells = static_cast<const T*>(array.data());
  // A NaN fails this too.
  return std::all_of(cells, cells + array.size(), [](T cell) { return cell > 0 || cell == 0; });
}

template <class... Keys>
py::object compose_if_small(const py::array& a, const py::array& b, const Job& job) {
  const bool are_keys = ((is_small_key_matrix<Keys>(a) && is_small_key_matrix<Keys>(b)) || ...);
  if (!are_keys || a.shape(1) != b.shape(0)) return py::none();
  return compose(a, b, TNorm::min, false, job);
}

// `close(runner, s, out)` fills a matrix like s.
template <class Close>
py::object closed(const py::array& array, const Job& job, const Close& close) {
  return as_keys(array, [&]<class T>(const Array<T>& typed) {
    const auto s = square(typed);
    Array<T> result({s.rows, s.rows});
    const auto out = mutable_view(result);
    run(job, [&](Runner& runner) { close(runner, s, out); });
    return result;
  });
}

py::object close_directed(const py::array& array, TNorm norm, bool negative, const Job& job) {
  return closed(array, job, [&](Runner& runner, auto s, auto out) {
    relations::close_directed(runner, norm, negative, s, out);
  });
}

py::object close_symmetric(const py::array& array, bool distances, const Job& job) {
  return closed(array, job, [=](Runner& runner, auto s, auto out) {
    distances ? relations::close_symmetric<true>(runner, s, out)
              : relations::close_symmetric<false>(runner, s, out);
  });
}

py::object is_symmetric(const py::array& array, const Job& job) {
  return as_keys(array, [&](const auto& typed) {
    const auto s = square(typed);
    return py::bool_(run(job, [&](Runner& runner) { return relations::is_symmetric(runner, s); }));
  });
}

py::object chain(const py::array& array, bool distances, const Job& job) {
  return as_keys(array, [&]<class T>(const Array<T>& typed) {
    const auto s = square(typed);
    std::vector<Index> order(s.rows);
    std::vector<T> links(s.rows);
    run(job, [&](Runner& runner) {
      if (!distances) return relations::find_chain<false>(runner, s, order.data(), links.data());
      relations::find_chain<true>(runner, s, order.data(), links.data());
      for (T& link : links) link = closeness<T, true>(link);
    });
    return py::make_tuple(to_array(order), to_array(links));
  });
}

Array<double> link_runs(const Array<Index>& order, const Array<Index>& merges) {
  const Index count = merges.size();
  const auto inside = [&](Index link) { return 0 < link && link <= count; };
  require(order.size() == count + 1 && std::all_of(merges.data(), merges.data() + count, inside),
          "expected the links of a chain");
  Array<double> linkage({count, Index{4}});
  relations::link_runs(order.data(), merges.data(), mutable_view(linkage));
  return linkage;
}

py::object fuzziness(const py::array& array, const Job& job) {
  return as_one_of<double, float>(array, [&]<class T>(const Array<T>& typed) {
    const auto s = view(typed);
    std::vector<double> sums(s.rows);
    run(job, [&](Runner& runner) {
      runner.parallel_ranges(s.rows, 2 + 0.15 * s.columns, [&](Index i, Index end) {
        for (; i < end; ++i) sums[i] = relation_kernels().of<T>().fuzziness(s[i], s.columns);
      });
    });
    return py::float_(std::accumulate(sums.begin(), sums.end(), 0.0));
  });
}

py::tuple count_neighbors(const Array<std::int32_t>& ranks, const Job& job) {
  const auto s = square(ranks);
  Array<std::int32_t> either({s.rows, s.rows}), both({s.rows, s.rows});
  const auto v = mutable_view(either), w = mutable_view(both);
  run(job, [&](Runner& runner) { relations::count_neighbors(runner, s, v, w); });
  return py::make_tuple(either, both);
}

Array<std::int32_t> correct(const Array<std::int32_t>& ranks, double support, const Job& job) {
  const auto s = square(ranks);
  Array<std::int32_t> result({s.rows, s.rows});
  const auto out = mutable_view(result);
  run(job, [&](Runner& runner) { relations::correct(runner, s, support, out); });
  return result;
}

}  // namespace

void register_relations(py::module_ module) {
  using namespace py::literals;
  py::native_enum<TNorm>(module, "TNorm", "enum.Enum")
      .value("min", TNorm::min)
      .value("product", TNorm::product)
      .value("lukasiewicz", TNorm::lukasiewicz)
      .value("bits", TNorm::bits)
      .finalize();
  module.def("compose", compose, "a"_a, "b"_a, "tnorm"_a, "negative"_a, "job"_a);
  module.def(
      "compose_if_small",
      compose_if_small<double, float, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>,
      "a"_a, "b"_a, "job"_a);
  module.def("close_directed", close_directed, "s"_a, "tnorm"_a, "negative"_a, "job"_a);
  module.def("close_symmetric", close_symmetric, "s"_a, "distances"_a, "job"_a);
  module.def("is_symmetric", is_symmetric, "s"_a, "job"_a);
  module.def("chain", chain, "s"_a, "distances"_a, "job"_a);
  module.def("link_runs", link_runs, "order"_a, "merges"_a);
  module.def("fuzziness", fuzziness, "s"_a, "job"_a);
  module.def("count_neighbors", count_neighbors, "ranks"_a, "job"_a);
  module.def("correct", correct, "ranks"_a, "support"_a, "job"_a);
}

}  // namespace rs::bindings
