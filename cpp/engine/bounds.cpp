#include "engine/bounds.hpp"

#include <cmath>
#include <functional>

namespace rs {
namespace {

template <class T>
constexpr Interval<T> kAnything{-Interval<T>::kInfinity, Interval<T>::kInfinity};

template <class T>
bool finite(Interval<T> a) {
  return std::isfinite(a.least) && std::isfinite(a.greatest);
}

// For a function that is monotone in each argument.
template <class T, class Function>
Interval<T> corners(Interval<T> a, Interval<T> b, Function function) {
  Interval<T> result;
  for (const T x : {a.least, a.greatest}) {
    for (const T y : {b.least, b.greatest}) result.include(function(x, y));
  }
  return result;
}

template <class T>
Interval<T> apply(const Instruction& instruction, Interval<T> a, Interval<T> b, Interval<T> c) {
  const auto p = static_cast<T>(instruction.parameters[0]);
  const auto q = static_cast<T>(instruction.parameters[1]);
  const bool a_is_zero = a.least == 0 && a.greatest == 0;
  switch (instruction.op) {
    case Op::copy:
    case Op::resolve:
      return a;
    case Op::add:
      return corners(a, b, std::plus<T>{});
    case Op::subtract:
      return corners(a, b, std::minus<T>{});
    case Op::multiply:
      return corners(a, b, std::multiplies<T>{});
    case Op::divide:
      return b.least > 0 || b.greatest < 0 ? corners(a, b, std::divides<T>{}) : kAnything<T>;
    case Op::minimum:
      return corners(a, b, lesser<T>);
    case Op::maximum:
      return corners(a, b, greater<T>);
    case Op::sqrt:
      return a.least >= 0 ? Interval<T>{std::sqrt(a.least), std::sqrt(a.greatest)} : kAnything<T>;
    case Op::power:
      return a_is_zero && b.least > 0 ? a : kAnything<T>;
    case Op::ratio:
    case Op::ratio_of_totals:
    case Op::cosine:
      return a_is_zero && (b.least > 0 || c.least > 0) ? a : Interval<T>{-1, 1};
    case Op::checked:
      return a.least >= p && a.greatest <= q ? a : kAnything<T>;
    case Op::clamp:
      return {std::clamp(a.least, p, q), std::clamp(a.greatest, p, q)};
    case Op::single:
      return {static_cast<float>(a.least), static_cast<float>(a.greatest)};
    default:
      return kAnything<T>;
  }
}

}  // namespace

template <class T>
Interval<T> bound(const Program& program, std::vector<Interval<T>>& slots) {
  slots.resize(program.leaves);
  for (const double value : program.constants) {
    slots.push_back({static_cast<T>(value), static_cast<T>(value)});
  }
  slots.resize(slots.size() + program.registers);
  Interval<T> result;
  for (const auto& instruction : program.instructions) {
    const auto [a, b, c] = instruction.arguments;
    if (!finite(slots[a]) || !finite(slots[b]) || !finite(slots[c])) return kAnything<T>;
    result = slots[instruction.target] = apply(instruction, slots[a], slots[b], slots[c]);
  }
  return result;
}

template Interval<float> bound(const Program&, std::vector<Interval<float>>&);
template Interval<double> bound(const Program&, std::vector<Interval<double>>&);

}  // namespace rs
