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
bool is_zero(Interval<T> a) {
  return a.least == 0 && a.greatest == 0;
}

template <class T>
bool excludes_zero(Interval<T> a) {
  return a.least > 0 || a.greatest < 0;
}

template <class T>
Interval<T> truth(bool always, bool never) {
  return {static_cast<T>(always), static_cast<T>(!never)};
}

template <class T>
Interval<T> fraction(Interval<T> a, Interval<T> b, T p, T q, T r) {
  if (!excludes_zero(b)) return kAnything<T>;
  if (is_zero(a)) return {p / r, p / r};
  // The kernel rounds in another order.
  const auto part = corners(a, b, [&](T top, T bottom) { return q * top / (r * bottom); });
  const T size = std::abs(p / r) + std::max(-part.least, part.greatest);
  const T slack = 8 * std::numeric_limits<T>::epsilon() * size;
  return {p / r + part.least - slack, p / r + part.greatest + slack};
}

template <class T>
Interval<T> apply(const Instruction& instruction, Interval<T> a, Interval<T> b, Interval<T> c) {
  const auto p = static_cast<T>(instruction.parameters[0]);
  const auto q = static_cast<T>(instruction.parameters[1]);
  const auto r = static_cast<T>(instruction.parameters[2]);
  // For the ratios: the rows share nothing, and are not both empty.
  const bool disjoint = is_zero(a) && (b.least > 0 || c.least > 0);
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
      return excludes_zero(b) ? corners(a, b, std::divides<T>{}) : kAnything<T>;
    case Op::minimum:
      return corners(a, b, lesser<T>);
    case Op::maximum:
      return corners(a, b, greater<T>);
    case Op::root:
      if (p != T{0.5}) return is_zero(a) ? a : kAnything<T>;
      [[fallthrough]];
    case Op::sqrt:
      return a.least >= 0 ? Interval<T>{std::sqrt(a.least), std::sqrt(a.greatest)} : kAnything<T>;
    case Op::power:
      return is_zero(a) && b.least > 0 ? a : kAnything<T>;
    case Op::exp:
    case Op::log:
      return kAnything<T>;
    case Op::abs:
      return {std::max({a.least, -a.greatest, T{}}), std::max(-a.least, a.greatest)};
    case Op::gap:
      return {std::max({a.least - b.greatest, b.least - a.greatest, T{}}),
              std::max(a.greatest - b.least, b.greatest - a.least)};
    case Op::less:
      return truth<T>(a.greatest < b.least, a.least >= b.greatest);
    case Op::equal:
      return truth<T>(a.greatest <= b.least && b.greatest <= a.least,
                      a.greatest < b.least || b.greatest < a.least);
    case Op::where:
      if (excludes_zero(a)) return b;
      if (is_zero(a)) return c;
      return {std::min(b.least, c.least), std::max(b.greatest, c.greatest)};
    case Op::fraction:
      return fraction(a, b, p, q, r);
    case Op::fraction_root:
      if (a.least < 0 || b.least <= 0) return kAnything<T>;
      return {0, is_zero(a) ? 0 : 2 * std::sqrt(a.greatest / b.least)};
    case Op::whole_root:
      return {0, is_zero(a) ? 0 : std::max({-a.least, a.greatest, -b.least, b.greatest})};
    case Op::ratio:
    case Op::ratio_of_totals:
    case Op::cosine:
      return disjoint ? a : Interval<T>{-1, 1};
    case Op::rest:
    case Op::rest_of_totals:
      return {static_cast<T>(disjoint), 1};
    case Op::ratio_top:
      return disjoint ? a : Interval<T>{0, std::max<T>(p * a.greatest, 1)};
    case Op::ratio_bottom:
      return {std::max<T>(p * a.least + (q * b.least + r * c.least), 1),
              std::max<T>(p * a.greatest + (q * b.greatest + r * c.greatest), 1)};
    case Op::checked:
      return a.least >= p && a.greatest <= q ? a : kAnything<T>;
    case Op::clamp:
      return {std::clamp(a.least, p, q), std::clamp(a.greatest, p, q)};
    case Op::single:
      return {static_cast<float>(a.least), static_cast<float>(a.greatest)};
  }
  __builtin_unreachable();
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
