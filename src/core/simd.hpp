#pragma once

// AIRSUM_SIMD compiles a function once per x86-64 level, and the loader selects the highest that
// the processor supports. Sanitized builds have only the baseline version, so the same tests cover
// both.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__clang__)
#define AIRSUM_SIMD [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define AIRSUM_SIMD
#endif

// For the helpers of such a function, which use its instruction set only when inlined.
#define AIRSUM_INLINE [[gnu::always_inline]] inline
