#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace bayes {

/// A table in memory. Its columns have equal lengths; NaN and the empty string are missing values.
struct Frame {
  struct Column {
    std::string name;
    std::variant<std::vector<double>, std::vector<bool>, std::vector<std::string>> values;
  };
  std::vector<Column> columns;
};

/// A table in a file that the host names: relative to the working directory, and always allowed.
struct TableFile {
  std::string path;
};

/// An expression of the language, such as "[1, 2, 3]" or "Beta(2, 2)".
struct Formula {
  std::string source;
};

/// A value for an `input` statement, or a table for a `data` statement. Columns of numbers are not copied.
using Input = std::variant<double, bool, std::string, std::vector<double>, std::vector<bool>,
                           std::vector<std::string>, Formula, std::shared_ptr<const Frame>, TableFile>;

/// By the name that the script declares. For a Script, a name that it does not declare is an error.
using Inputs = std::map<std::string, Input, std::less<>>;

}  // namespace bayes
