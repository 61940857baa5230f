#pragma once

#include <string>

#include "lang/parse.h"

namespace bayes::lang {

/// The program with standard spacing and indentation. Only blanks change, and runs of empty lines shrink
/// to one, so its comments and its meaning are kept. It has no syntax errors.
std::string format(const Program& program);

}  // namespace bayes::lang
