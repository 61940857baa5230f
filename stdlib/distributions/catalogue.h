#pragma once

// The distributions that a script can name, and how its arguments become a Distribution.

#include <span>

#include "stdlib/distributions/distribution.h"
#include "stdlib/work/refusal.h"

namespace bayes {

struct CatalogueEntry;

/// One argument as the script gave it.
struct Argument {
  /// Empty when given by position.
  std::string name = {};
  /// A number, or a vector with a row for each element.
  Expr value = 0.0;
  /// Optionally, the elements of a vector one by one. They may then differ by row themselves.
  std::vector<Expr> elements = {};
  /// Set instead of `value` for a part of a Mixture or a Truncated.
  std::optional<Distribution> distribution = {};
  /// Set instead of `value` for the bare family name in Matching(Beta, ...).
  const CatalogueEntry* family = nullptr;
};

class BoundArguments;

struct CatalogueEntry {
  std::string_view name;
  /// Another name, or empty.
  std::string_view alias = {};
  /// "discrete", "continuous", "vector" or "built".
  std::string_view group;
  /// The parameters in order, with "|" between alternatives and "?" after an optional one:
  /// "mean, sd|var|precision". Only the first alternative can be given by position.
  std::string_view parameters;
  /// For the help: what it models, its density or mass, and a statement that uses it.
  std::string_view summary;
  std::string_view formula;
  std::string_view example;
  const Family* family = nullptr;
  /// Turns the arguments into stored order. Null when they are in that order already.
  Distribution (*convert)(const BoundArguments&) = nullptr;

  /// "Normal(mean, sd)", "Normal(mean, var=)", ...
  [[nodiscard]] std::vector<std::string> signatures() const;
};

/// Every entry. Density and Mass are here for their help only: the evaluator builds them.
std::span<const CatalogueEntry* const> catalogue();

/// By name or alias; null if there is none.
const CatalogueEntry* find_distribution(std::string_view name);

/// `name` is one that find_distribution() knows, as the script spelt it. Throws Refusal if the arguments do
/// not fit its parameters or their lengths disagree. The caller checks the result's requirements().
/// Categorical without `values` is over 1..k; for a labelled vector, pass the labels' codes as `values`.
Distribution build_distribution(std::string_view name, std::span<const Argument> arguments);

}  // namespace bayes
