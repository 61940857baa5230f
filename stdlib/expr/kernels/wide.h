#pragma once

#include <cstddef>

/// Compiles a function's plain loops once for each vector width, and picks one when the program loads.
/// Sanitizers cannot run the code that picks.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__)
#define BAYES_WIDE [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define BAYES_WIDE
#endif
