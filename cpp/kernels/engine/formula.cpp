#include "kernels/engine/formula.hpp"

#include "kernels/base/elementary.hpp"
#include "kernels/engine/formula_steps.hpp"

namespace rs::RS_ISA {
namespace {

template <class T>
struct Pass {
  Slot<T> a, b, c;
  T* out;
  Index count;

  template <class Function>
  RS_INLINE void operator()(Function function) const {
    constexpr int lanes = kLanes<T>;
    const T *as = a.data, *bs = b.data, *cs = c.data;
    const Index a_step = a.step * lanes, b_step = b.step * lanes, c_step = c.step * lanes;
    T *to = out, *const end = out + count;
    const auto step = [&]() __attribute__((always_inline)) {
      store(to, function(load(as), load(bs), load(cs)));
      to += lanes, as += a_step, bs += b_step, cs += c_step;
    };
    // Most instructions take one cycle, which a loop of single steps would double.
    for (Index left = count / (4 * lanes); left > 0; --left) step(), step(), step(), step();
    while (end - to >= lanes) step();
    if (to < end) store_first(to, function(load(as), load(bs), load(cs)), end - to);
  }
};

template <class T>
Failure first_outside(Slot<T> slot, Index count, double least, double greatest) {
  const Allowance<T> allowed(least, greatest);
  const Vec<T> below = splat(allowed.below), above = splat(allowed.above);
  for (Index i = 0; i < count; i += kLanes<T>) {
    const Vec<T> v = load(slot.data + i * slot.step);
    const unsigned lanes = lanes_at_least(below, v) | lanes_at_least(v, above);
    if (lanes && i + __builtin_ctz(lanes) < count) {
      return {i + __builtin_ctz(lanes), v[__builtin_ctz(lanes)], least, greatest};
    }
  }
  return {};
}

// The whole number nearest to `guess` if its square is exactly ab, and else 0.
template <class V>
RS_INLINE V whole_root(V guess, V a, V b) {
  using T = Element<V>;
  constexpr T all_whole = Index{1} << FloatLayout<T>::mantissa_bits;
  const V root = guess < all_whole ? (guess + all_whole) - all_whole : guess;
  const V square = root * root, product = a * b;
  const auto same_remainder = fma(root, root, -square) == fma(a, b, -product);
  return ((square == product) & same_remainder) ? root : V{};
}

template <class T>
void execute(const Instruction& instruction, const Pass<T> each) {
  using V = Vec<T>;
  const V p = splat<T>(instruction.parameters[0]), q = splat<T>(instruction.parameters[1]);
  const V r = splat<T>(instruction.parameters[2]), zero{}, one = splat<T>(1);
  const auto clamp = [](V v, V least, V greatest) { return min(greatest, max(least, v)); };
  const auto resolved = [&](V v, V gap) { return v == v ? v : gap == 0 ? one : zero; };
  const auto ratio = [&](V common, V x_only, V y_only) {
    const V shared = p * common;
    return resolved(shared / (shared + (q * x_only + r * y_only)), x_only + y_only);
  };
  const auto rest = [&](V common, V x_only, V y_only) {
    const V apart = q * x_only + r * y_only, v = apart / (p * common + apart);
    return v == v ? v : x_only + y_only == 0 ? zero : one;
  };
  switch (instruction.op) {
    case Op::copy:
      return each([](V a, V, V) { return a; });
    case Op::add:
      return each([](V a, V b, V) { return a + b; });
    case Op::subtract:
      return each([](V a, V b, V) { return a - b; });
    case Op::multiply:
      return each([](V a, V b, V) { return a * b; });
    case Op::divide:
      return each([](V a, V b, V) { return a / b; });
    case Op::minimum:
      return each([](V a, V b, V) { return a == a ? min(a, b) : a; });
    case Op::maximum:
      return each([](V a, V b, V) { return a == a ? max(a, b) : a; });
    case Op::power:
      return each([&](V a, V b, V) { return b == 0 ? one : pow(a, b); });
    case Op::sqrt:
      return each([](V a, V, V) { return sqrt(a); });
    case Op::exp:
      return each([](V a, V, V) { return exp(a); });
    case Op::log:
      return each([](V a, V, V) { return log(a); });
    case Op::abs:
      return each([](V a, V, V) { return abs(a); });
    case Op::gap:
      return each([](V a, V b, V) { return abs(a - b); });
    case Op::less:
      return each([&](V a, V b, V) { return a < b ? one : zero; });
    case Op::equal:
      return each([&](V a, V b, V) { return a == b ? one : zero; });
    case Op::where:
      return each([](V a, V b, V c) { return a != 0 ? b : c; });
    case Op::root:
      if (instruction.parameters[0] == 0.5) {
        return each([](V a, V, V) { return a < 0 ? -a : sqrt(a); });
      }
      return each([&](V a, V, V) { return a < 0 ? -a : pow(a, p); });
    case Op::fraction:
      return each([&, offset = p / r](V a, V b, V) {
        return ((a == 0) & (abs(b) > 0)) ? offset : (p * b + q * a) / (r * b);
      });
    case Op::fraction_root:
      return each([](V a, V b, V) {
        const V root = sqrt(a / b), top = whole_root(root * abs(b), a, b);
        return any(top > 0) ? (top > 0 ? top / abs(b) : root) : root;
      });
    case Op::whole_root:
      return each([](V a, V b, V) { return whole_root(sqrt(a * b), a, b); });
    case Op::ratio:
      return each(ratio);
    case Op::ratio_of_totals:
      return each([&](V a, V b, V c) { return ratio(a, b - a, c - a); });
    case Op::rest:
      return each(rest);
    case Op::rest_of_totals:
      return each([&](V a, V b, V c) { return rest(a, b - a, c - a); });
    case Op::ratio_top:
      return each([&](V a, V b, V c) { return a + b + c == 0 ? one : p * a; });
    case Op::ratio_bottom:
      return each([&](V a, V b, V c) { return max(p * a + (q * b + r * c), one); });
    case Op::cosine:
      return each(
          [&](V a, V b, V c) { return resolved(clamp(a / sqrt(b * c), -one, one), b + c); });
    case Op::resolve:
      return each([&](V a, V b, V) { return a == a ? a : b == 0 ? p : q; });
    case Op::clamp:
    case Op::checked:
      return each([&](V a, V, V) { return clamp(a, p, q); });
    case Op::single:
      return each([](V a, V, V) {
        const V result = rounded_to_float(a);
        // A score too large for a float stays as it is, to be told from one that is infinite.
        return abs(result) == kInfinity<T> ? a : result;
      });
  }
}

template <class T>
Failure evaluate(const Instruction* program, int instructions, Slot<T>* slots, Index count,
                 T* out) {
  for (int i = 0; i < instructions; ++i) {
    const Instruction& instruction = program[i];
    const auto [a, b, c] = instruction.arguments;
    Pass<T> pass{slots[a], slots[b], slots[c], out, count};
    if (instruction.op == Op::checked) {
      const Failure failure =
          first_outside<T>(pass.a, count, instruction.parameters[0], instruction.parameters[1]);
      if (failure.position >= 0) return failure;
    }
    if (i + 1 < instructions) {
      Slot<T>& target = slots[instruction.target];
      target.step = pass.a.step | pass.b.step | pass.c.step;
      pass.out = target.data;
      pass.count = target.step ? round_up(count, kLanes<T>) : kLanes<T>;
    }
    execute(instruction, pass);
  }
  return {};
}

}  // namespace

const FormulaKernels formula_kernels{{evaluate<float>}, {evaluate<double>}};

}  // namespace rs::RS_ISA
