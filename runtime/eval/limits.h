#pragma once

// What a script may ask for. docs/language.md lists these.

#include <cstddef>

namespace bayes::eval {

inline constexpr std::size_t kMaxVectorLength = 50'000'000;
inline constexpr std::size_t kMaxRandomElements = 500'000'000;
/// For work that is done an element at a time: a report's rows, a question's, an event's, a random index's.
inline constexpr std::size_t kMaxSeparateElements = 1'000'000;
/// Its formula grows as the square of this.
inline constexpr std::size_t kMaxRandomRunningTotal = 2000;
/// The terms evaluated inside functions, in one statement.
inline constexpr std::size_t kMaxExpansion = 300'000;
/// Of terms inside terms, through all the calls in progress.
inline constexpr int kMaxEvaluationDepth = 1000;

}  // namespace bayes::eval
