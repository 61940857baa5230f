#pragma once

#include <string>
#include <vector>

namespace bayes {

/// One entry of the reference, taken from the tables that the interpreter itself uses.
struct Topic {
  enum class Kind { Statement, Distribution, Function, Question, Report };
  Kind kind = Kind::Function;
  std::string name;
  std::vector<std::string> aliases;
  std::string signature;
  std::string summary;
  /// May be empty.
  std::string formula;
  /// A script that runs.
  std::string example;
};

/// Every statement, distribution, function, question and report.
std::vector<Topic> reference();

/// The candidate that a misspelt word most likely meant, or "" if none is close.
std::string nearest_name(const std::string& word, const std::vector<std::string>& candidates);

}  // namespace bayes
