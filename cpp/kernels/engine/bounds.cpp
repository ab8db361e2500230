// Rounding is monotone, so an operation that is monotone too needs no slack: the rounded result at
// an end bounds every rounded result. The others say where their slack comes from.
//
// An interval with an end that is not finite stands for anything at all, NaN included.
#include "kernels/engine/bounds.hpp"

#include <limits>

#include "kernels/engine/fold_steps.hpp"
#include "kernels/engine/formula_steps.hpp"

namespace rs::RS_ISA {
namespace {

template <class T>
struct Rules {
  using V = Vec<T>;
  struct Ends {
    V least, greatest;
  };

  static constexpr T kEpsilon = std::numeric_limits<T>::epsilon();
  static constexpr T kLeastNormal = std::numeric_limits<T>::min();
  // exp and log are good to 4 epsilon, and exp multiplies the error of an argument up to the bias.
  static constexpr T kPowerSlack = 8 * FloatLayout<T>::bias * kEpsilon;

  RS_INLINE static V one() { return splat<T>(1); }
  // 0 if both ends are finite, and else NaN.
  RS_INLINE static V doubt(Ends a) { return (a.greatest - a.least) * 0; }
  RS_INLINE static auto excludes_zero(Ends a) { return (a.least > 0) | (a.greatest < 0); }
  RS_INLINE static auto is_zero(Ends a) { return (a.least == 0) & (a.greatest == 0); }
  RS_INLINE static Ends choose(auto test, Ends a, Ends b) {
    return {test ? a.least : b.least, test ? a.greatest : b.greatest};
  }
  RS_INLINE static Ends provided(auto test, Ends a) {
    return {a.least, test ? a.greatest : splat(kInfinity<T>)};
  }
  RS_INLINE static Ends hull(Ends a, Ends b) {
    return {min(a.least, b.least), max(a.greatest, b.greatest)};
  }
  RS_INLINE static Ends widened(Ends a, T share, T amount = 0) {
    return {a.least - (abs(a.least) * share + amount),
            a.greatest + (abs(a.greatest) * share + amount)};
  }
  RS_INLINE static Ends truth(auto always, auto never) {
    return {always ? one() : V{}, never ? V{} : one()};
  }

  // For a function that is monotone in each argument.
  RS_INLINE static Ends corners(Ends a, Ends b, auto function) {
    const V p = function(a.least, b.least), q = function(a.least, b.greatest);
    const V r = function(a.greatest, b.least), s = function(a.greatest, b.greatest);
    return {min(min(p, q), min(r, s)), max(max(p, q), max(r, s))};
  }
  RS_INLINE static Ends minus(Ends a, Ends b) {
    return {a.least - b.greatest, a.greatest - b.least};
  }
  RS_INLINE static Ends times(Ends a, Ends b) {
    return corners(a, b, [](V x, V y) { return x * y; });
  }
  RS_INLINE static Ends over(Ends a, Ends b) {
    const auto negative = b.least < 0;
    a = choose(negative, {-a.greatest, -a.least}, a);
    b = choose(negative, {-b.greatest, -b.least}, b);
    return provided(b.least > 0, {a.least / (a.least < 0 ? b.least : b.greatest),
                                  a.greatest / (a.greatest < 0 ? b.greatest : b.least)});
  }
  RS_INLINE static Ends size(Ends a) {
    return {max(max(a.least, -a.greatest), V{}), max(-a.least, a.greatest)};
  }
  RS_INLINE static Ends square_root(Ends a) { return {sqrt(a.least), sqrt(a.greatest)}; }

  static Ends power(Ends a, Ends b) {
    const Ends ends = corners(a, b, [](V x, V y) { return y == 0 ? one() : pow(x, y); });
    const Ends wide = widened(ends, kPowerSlack, kLeastNormal);
    return provided(a.least >= 0, choose(is_zero(a), ends, {max(wide.least, V{}), wide.greatest}));
  }

  // The norms whose sums are tiny get other roots, but none above the root of twice that limit.
  RS_INLINE static Ends sums_of_norm(Ends a) {
    const auto is_tiny = (a.least >= 0) & (a.least <= kTinySum<T>);
    return {is_tiny ? V{} : a.least, max(a.greatest, splat(2 * kTinySum<T>))};
  }

  // The kernel's five roundings come in another order than these five.
  RS_INLINE static Ends fraction(Ends a, Ends b, V p, V q, V r) {
    const Ends share = over(a, b), part = times(share, {q / r, q / r});
    const V offset = p / r, most = abs(offset) + size(part).greatest;
    const V slack = (is_zero(a) ? V{} : 8 * kEpsilon * most) + doubt(share);
    return {offset + part.least - slack, offset + part.greatest + slack};
  }

  // a / (a + b) for parts of 0 or more. The slack is for the rounded sum, here and in the kernel.
  RS_INLINE static Ends share(Ends a, Ends b) {
    const V least = a.least / ((a.least + b.greatest) * (1 + 2 * kEpsilon));
    const V greatest = a.greatest / ((a.greatest + b.least) * (1 - 2 * kEpsilon));
    return {a.least > 0 ? (b.greatest > 0 ? least : one()) : V{},
            a.greatest > 0 ? min(greatest, one()) : V{}};
  }
  RS_INLINE static Ends weighed(Ends a, V p) {
    return {p * max(a.least, V{}), p * max(a.greatest, V{})};
  }
  RS_INLINE static Ends apart(Ends b, Ends c, V q, V r) {
    b = weighed(b, q), c = weighed(c, r);
    return {b.least + c.least, b.greatest + c.greatest};
  }
  RS_INLINE static auto may_be_empty(Ends b, Ends c) { return (b.least <= 0) & (c.least <= 0); }

  RS_INLINE static Ends ratio(Ends a, Ends b, Ends c, V p, V q, V r) {
    const Ends ends = share(weighed(a, p), apart(b, c, q, r));
    return {ends.least, may_be_empty(b, c) ? one() : ends.greatest};
  }
  RS_INLINE static Ends rest(Ends a, Ends b, Ends c, V p, V q, V r) {
    const Ends common = weighed(a, p), ends = share(apart(b, c, q, r), common);
    return {ends.least, common.least > 0 ? ends.greatest : one()};
  }

  RS_INLINE static Ends cosine(Ends a, Ends b, Ends c) {
    const Ends norms = square_root({b.least * c.least, b.greatest * c.greatest});
    const V least = a.least / (a.least < 0 ? norms.least : norms.greatest);
    const V greatest = a.greatest / (a.greatest < 0 ? norms.greatest : norms.least);
    const auto clamp = [](V v) { return v == v ? min(max(v, -one()), one()) : V{}; };
    return provided((b.least >= 0) & (c.least >= 0),
                    {clamp(least), may_be_empty(b, c) ? one() : clamp(greatest)});
  }

  struct Pass {
    IntervalSlot<T> a, b, c, out;
    Index count;

    RS_INLINE static Ends at(IntervalSlot<T> slot, Index i) {
      return {load(slot.least + i * slot.step), load(slot.greatest + i * slot.step)};
    }
    RS_INLINE void put(Index i, Ends ends) const {
      store(out.least + i, ends.least);
      store(out.greatest + i, ends.greatest);
    }
    // The result stands for anything wherever an argument does.
    template <class Rule>
    RS_INLINE void operator()(Rule rule) const {
      for (Index i = 0; i < count; i += kLanes<T>) {
        const Ends x = at(a, i), y = at(b, i), z = at(c, i);
        if constexpr (requires { rule(x); }) {
          put(i, provided(doubt(x) == 0, rule(x)));
        } else if constexpr (requires { rule(x, y); }) {
          put(i, provided(doubt(x) + doubt(y) == 0, rule(x, y)));
        } else {
          put(i, provided(doubt(x) + doubt(y) + doubt(z) == 0, rule(x, y, z)));
        }
      }
    }
  };

  static void execute(const Instruction& instruction, const Pass each) {
    const V p = splat<T>(instruction.parameters[0]), q = splat<T>(instruction.parameters[1]);
    const V r = splat<T>(instruction.parameters[2]);
    switch (instruction.op) {
      case Op::copy:
      case Op::resolve:
        return each([](Ends a) { return a; });
      case Op::add:
        return each(
            [](Ends a, Ends b) { return Ends{a.least + b.least, a.greatest + b.greatest}; });
      case Op::subtract:
        return each([](Ends a, Ends b) { return minus(a, b); });
      case Op::multiply:
        return each([](Ends a, Ends b) { return times(a, b); });
      case Op::divide:
        return each([](Ends a, Ends b) { return over(a, b); });
      case Op::minimum:
        return each([](Ends a, Ends b) {
          return Ends{min(a.least, b.least), min(a.greatest, b.greatest)};
        });
      case Op::maximum:
        return each([](Ends a, Ends b) {
          return Ends{max(a.least, b.least), max(a.greatest, b.greatest)};
        });
      case Op::power:
        return each([](Ends a, Ends b) { return power(a, b); });
      case Op::sqrt:
        return each([](Ends a) { return square_root(a); });
      case Op::exp:
        return each([](Ends a) {
          const Ends wide = widened({exp(a.least), exp(a.greatest)}, 8 * kEpsilon, kLeastNormal);
          return Ends{max(wide.least, V{}),
                      a.greatest <= 0 ? min(wide.greatest, one()) : wide.greatest};
        });
      case Op::log:
        return each([](Ends a) { return widened({log(a.least), log(a.greatest)}, 8 * kEpsilon); });
      case Op::abs:
        return each([](Ends a) { return size(a); });
      case Op::gap:
        return each([](Ends a, Ends b) { return size(minus(a, b)); });
      case Op::less:
        return each(
            [](Ends a, Ends b) { return truth(a.greatest < b.least, a.least >= b.greatest); });
      case Op::equal:
        return each(
            [](Ends a, Ends b) { return truth(is_zero(minus(a, b)), excludes_zero(minus(a, b))); });
      case Op::where:
        // A branch that is never taken may be anything.
        for (Index i = 0; i < each.count; i += kLanes<T>) {
          const Ends a = each.at(each.a, i), b = each.at(each.b, i), c = each.at(each.c, i);
          const Ends either = provided(doubt(b) + doubt(c) == 0, hull(b, c));
          const Ends taken = choose(excludes_zero(a), b, choose(is_zero(a), c, either));
          each.put(i, choose(doubt(a) == 0, taken, either));
        }
        return;
      case Op::root:
        if (p[0] == T{0.5}) return each([](Ends a) { return square_root(sums_of_norm(a)); });
        return each([&](Ends a) { return power(sums_of_norm(a), {p, p}); });
      case Op::fraction:
        return each([&](Ends a, Ends b) { return fraction(a, b, p, q, r); });
      case Op::fraction_root:
        return each([](Ends a, Ends b) { return widened(square_root(over(a, b)), 2 * kEpsilon); });
      case Op::whole_root:
        return each([](Ends a, Ends b) {
          return widened({V{}, sqrt(size(times(a, b)).greatest)}, 2 * kEpsilon);
        });
      case Op::ratio:
        return each([&](Ends a, Ends b, Ends c) { return ratio(a, b, c, p, q, r); });
      case Op::ratio_of_totals:
        return each(
            [&](Ends a, Ends b, Ends c) { return ratio(a, minus(b, a), minus(c, a), p, q, r); });
      case Op::rest:
        return each([&](Ends a, Ends b, Ends c) { return rest(a, b, c, p, q, r); });
      case Op::rest_of_totals:
        return each(
            [&](Ends a, Ends b, Ends c) { return rest(a, minus(b, a), minus(c, a), p, q, r); });
      case Op::ratio_top:
        return each([&](Ends a, Ends b, Ends c) {
          const Ends top = weighed(a, p);
          return choose(may_be_empty(b, c) & (a.least <= 0), hull(top, {one(), one()}), top);
        });
      case Op::ratio_bottom:
        return each([&](Ends a, Ends b, Ends c) {
          const Ends top = weighed(a, p), others = apart(b, c, q, r);
          return Ends{max(top.least + others.least, one()),
                      max(top.greatest + others.greatest, one())};
        });
      case Op::cosine:
        return each([](Ends a, Ends b, Ends c) { return cosine(a, b, c); });
      case Op::clamp:
      case Op::checked:
        return each(
            [&](Ends a) { return Ends{min(q, max(p, a.least)), min(q, max(p, a.greatest))}; });
      case Op::single:
        return each(
            [](Ends a) { return Ends{rounded_to_float(a.least), rounded_to_float(a.greatest)}; });
    }
  }

  static void best_keys(const Instruction* program, int instructions, IntervalSlot<T>* slots,
                        Index count, T sign, T* out) {
    const V anything = splat(kInfinity<T>);
    // Until the end, `out` marks the families in which a check could fail.
    for (Index i = 0; i < count; i += kLanes<T>) store(out + i, -anything);
    for (const Instruction* next = program; next < program + instructions; ++next) {
      const auto [a, b, c] = next->arguments;
      Pass pass{slots[a], slots[b], slots[c], slots[next->target], count};
      if (next->op == Op::checked) {
        const Allowance<T> allowed(next->parameters[0], next->parameters[1]);
        for (Index i = 0; i < count; i += kLanes<T>) {
          const Ends ends = Pass::at(pass.a, i);
          const auto safe = (ends.least > allowed.below) & ~(ends.greatest >= allowed.above);
          store(out + i, (safe & (doubt(ends) == 0)) ? load(out + i) : anything);
        }
      }
      slots[next->target].step = pass.a.step | pass.b.step | pass.c.step;
      if (!slots[next->target].step) pass.count = 1;
      execute(*next, pass);
    }
    const IntervalSlot<T> scores = slots[program[instructions - 1].target];
    for (Index i = 0; i < count; i += kLanes<T>) {
      const Ends ends = Pass::at(scores, i);
      const V key = sign > 0 ? ends.greatest : -ends.least;
      store(out + i, doubt(ends) == 0 ? max(key, load(out + i)) : anything);
    }
  }
};

}  // namespace

const BoundKernels bound_kernels{{Rules<float>::best_keys}, {Rules<double>::best_keys}};

}  // namespace rs::RS_ISA
