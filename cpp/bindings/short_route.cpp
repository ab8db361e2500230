// Small NumPy arrays, checked and scored in a single call, since Python would take longer than the
// work. Anything unusual gives None, and the general route then scores or refuses it.
#include <algorithm>
#include <optional>

#include "base/matrix_sink.hpp"
#include "bindings/limits.hpp"
#include "bindings/operands.hpp"
#include "bindings/searches.hpp"
#include "engine/evaluator.hpp"

namespace rs::bindings {
namespace {

// The most rows x rows x features.
constexpr double kMostWork = 1 << 18;

// For plans whose one operand is the row itself.
template <class T>
struct ShortRoute {
  Plan plan;
  Limits limits;
  // `spread` admits only rows whose mean cannot swamp their variance.
  bool binary, spread;

  struct Rows {
    Array<T> array;
    Operands<T> operands;
  };

  static bool aligned(const T* data) {
    return reinterpret_cast<std::uintptr_t>(data) % sizeof(T) == 0;
  }

  bool accepts(Matrix<const T> rows) const {
    const Survey found = array_kernels().of<T>().survey(rows);
    const auto is_bit = [](T v) { return v == 0 || v == 1; };
    return limits.admit(found) &&
           (!binary ||
            std::count_if(rows[0], rows[rows.rows], is_bit) == rows.rows * rows.columns) &&
           (!spread || (sizeof(T) == 8 && 2 * (found.greatest - found.least) >
                                              std::max(found.greatest, -found.least)));
  }

  std::optional<Rows> read(py::handle object) const {
    auto array = Array<T>::check_(object) ? py::reinterpret_borrow<Array<T>>(object)
                                          : Array<T>::ensure(object);
    if (!array || !aligned(array.data())) return {};
    const Index width = array.shape(array.ndim() - 1), count = array.size() / width;
    const Matrix<const T> rows{array.data(), count, width, width};
    if (!accepts(rows)) return {};
    return Rows{std::move(array), {count, {rows}}};
  }

  // The work that two arrays of `axes` axes and one width make, or 0 if they are anything else.
  static double work(py::handle x, py::handle y, int axes) {
    const auto a = py::cast<py::array>(x), b = py::cast<py::array>(y);
    if (a.ndim() != axes || b.ndim() != axes || a.size() == 0) return 0;
    const Index width = a.shape(axes - 1);
    return b.shape(axes - 1) == width ? static_cast<double>(a.size() / width) * b.size() : 0;
  }

  template <class Score>
  py::object with_rows(py::handle x, py::handle y, int axes, const Score& score) const {
    const double size = work(x, y, axes);
    if (size == 0 || (axes == 2 && (size > kMostWork || spread))) return py::none();
    const auto first = read(x), second = x.is(y) ? first : read(y);
    try {
      return first && second ? score(first->operands, second->operands) : py::none();
    } catch (const OutOfRange&) {
      return py::none();
    }
  }

  py::object pair(py::handle x, py::handle y) const {
    return with_rows(x, y, 1, [&](const Operands<T>& a, const Operands<T>& b) -> py::object {
      T score;
      score_paired_run(plan, a, b, 0, 1, &score);
      if constexpr (sizeof(T) == 8) return py::float_(score);
      return py::dtype::of<T>().attr("type")(score);
    });
  }

  // Of any size. Each run of rows is checked while it is in cache, so they are read only once.
  py::object paired(py::handle x, py::handle y, const Job& job) const {
    if (!Array<T>::check_(x) || !Array<T>::check_(y) || work(x, y, 2) == 0 || spread)
      return py::none();
    const auto a = view(borrowed<T>(x)), b = view(borrowed<T>(y));
    if (a.rows != b.rows || !aligned(a.data) || !aligned(b.data)) return py::none();
    Array<T> scores(a.rows);
    T* const out = scores.mutable_data();
    try {
      run(job, [&](Runner& runner) {
        score_paired<T>(plan, {a.rows, {a}}, {b.rows, {b}}, out, runner,
                        [&](Index first, Index count) {
                          if (!accepts(a.band(first, count)) || !accepts(b.band(first, count)))
                            throw OutOfRange{};
                        });
      });
    } catch (const OutOfRange&) {
      return py::none();
    }
    return scores;
  }

  // A `y` of None stands for x's own rows. use(base, queries, extent, runner) gives the result.
  template <class Use>
  py::object searched(py::handle x, py::handle y, const Use& use) const {
    return with_rows(x, y.is_none() ? x : y, 2, [&](const Operands<T>& a, const Operands<T>& b) {
      Runner runner(1);
      return use(Base<T>(plan, b, kAnyNumber, runner), a,
                 y.is_none() ? Extent::own_rows : Extent::other_rows, runner);
    });
  }

  py::object matrix(py::handle x, py::handle y) const {
    return searched(x, y, [](const Base<T>& base, auto& queries, Extent extent, Runner& runner) {
      Array<T> out({queries.rows, base.rows});
      MatrixSink<T> sink(mutable_view(out));
      search(base, queries, extent, sink, runner);
      return py::object(std::move(out));
    });
  }

  py::object nearest(py::handle x, py::handle y, Index k) const {
    return searched(x, y, [k](const Base<T>& base, auto& queries, Extent extent, Runner& runner) {
      Best<T> best(base.plan, queries.rows, base.rows, k, extent == Extent::own_rows);
      search(base, queries, extent, best.sink, runner);
      best.sink.finish(runner);
      return py::object(best.arrays());
    });
  }
};

template <class T>
void register_for(py::module_& module, const char* name) {
  using namespace py::literals;
  py::class_<ShortRoute<T>>(module, name)
      .def(py::init<Plan, Limits, bool, bool>(), "plan"_a, "limits"_a, "binary"_a, "spread"_a)
      .def("pair", &ShortRoute<T>::pair, "x"_a, "y"_a)
      .def("paired", &ShortRoute<T>::paired, "x"_a, "y"_a, "job"_a)
      .def("matrix", &ShortRoute<T>::matrix, "x"_a, "y"_a)
      .def("nearest", &ShortRoute<T>::nearest, "x"_a, "y"_a, "k"_a);
}

}  // namespace

void register_short_route(py::module_ module) {
  register_for<double>(module, "Doubles");
  register_for<float>(module, "Floats");
}

}  // namespace rs::bindings
