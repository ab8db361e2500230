// Instructions of newer CPUs that x86-64-v4 lacks. An AVX-512 kernel may ask for them at run time,
// and then use them in inline assembly, which needs no compiler flag.
#pragma once

namespace rs {

// vpdpbusd and vpdpwssd: sums of products of bytes and of words.
bool has_avx512_vnni();
// vpopcntd and vpopcntq.
bool has_avx512_vpopcntdq();

}  // namespace rs
