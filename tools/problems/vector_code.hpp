#pragma once

/// Compiles a function for each width of vector unit, and picks the widest that the processor has.
/// The loader picks before ThreadSanitizer has started, whose code in the picker would crash.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define ISOCTX_WIDEST_VECTORS __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define ISOCTX_WIDEST_VECTORS
#endif
