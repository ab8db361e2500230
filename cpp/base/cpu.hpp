// Which level of x86-64 this CPU and its operating system support.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>

namespace rs {

// From 1 to 4, as in -march=x86-64-v4. A level needs every feature that the compiler may then use.
static inline int x86_level() {
  struct Registers {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  };
  const auto leaf = [](unsigned number) {
    Registers r;
    __get_cpuid_count(number, 0, &r.eax, &r.ebx, &r.ecx, &r.edx);
    return r;
  };
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  const unsigned basic = leaf(1).ecx, structured = leaf(7).ebx, extended = leaf(0x80000001).ecx;

  if (!has(basic, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B) ||
      !has(extended, bit_LAHF_LM)) {
    return 1;
  }
  if (!has(basic, bit_AVX | bit_F16C | bit_FMA | bit_MOVBE | bit_OSXSAVE) ||
      !has(structured, bit_AVX2 | bit_BMI | bit_BMI2) || !has(extended, bit_LZCNT)) {
    return 2;
  }
  // The operating system must save the wider registers too.
  constexpr unsigned kAvxState = 0x06, kAvx512State = 0xe6;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  if (!has(saved, kAvxState)) return 2;
  const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
  return has(structured, avx512) && has(saved, kAvx512State) ? 4 : 3;
}

}  // namespace rs
#endif
