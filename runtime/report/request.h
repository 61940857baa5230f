#pragma once

// A `report` or `plot` statement with everything in it evaluated.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/infer/posterior.h"

namespace bayes {

/// One scalar quantity, which gives one row.
struct Target {
  std::string name;
  /// Of size 1, in the variables of the posterior that it is asked of.
  Expr value;
  /// For a quantity whose values stand for text or truth values: the word for a value.
  std::function<std::string(double)> label = {};
  /// The vector that this is an element of, as typed; empty for a scalar.
  std::string vector = {};
};

struct Loss {
  enum class Kind { Squared, Absolute, ZeroOne, Pinball, Linex, Custom };
  Kind kind = Kind::Squared;
  /// Pinball's q or linex's c.
  double parameter = 0;
  /// A custom loss: a formula of size 1 in two ids that no model uses, which stand for truth and action.
  Expr formula = 0.0;
  VarId truth = -1;
  VarId action = -1;
  /// What `over` lists. Empty allows any real action.
  std::vector<double> actions = {};
  /// If they are words, the one for each.
  std::function<std::string(double)> word = {};
};

/// One `model` block.
struct Rival {
  std::string name;
  Posterior posterior;
  /// The request's targets as this model sees them: for `predictive` only.
  std::vector<Target> targets = {};
};

struct Request {
  /// Its model holds every variable that the targets use, those made by `new` included.
  Posterior posterior;
  /// Vectors are split into elements. For `decision`, each action's name and loss. For `predictive` and
  /// `generalization`, the fresh replicate `new(x)`.
  std::vector<Target> targets = {};
  /// For `credible` and `hpd`.
  double level = 0.95;
  /// For `estimate`.
  Loss loss = {};
  /// For `generalization`.
  std::optional<Distribution> truth = {};
  /// For `compare`; `predictive` averages over them, and `evidence`, `waic`, `loo` and `wbic` give a row
  /// each.
  std::vector<Rival> rivals = {};
  /// The rivals' prior weights, in any scale. Empty means equal.
  std::vector<double> weights = {};
};

}  // namespace bayes
