#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// One `~` statement, or one batch of replicates of it: `size` scalar variables with consecutive ids.
/// They are independent given their parents unless the distribution is a vector one (size == joint_size()).
struct Variable {
  std::string name;
  VarId first = 0;
  std::size_t size = 1;
  /// Its arguments have size 1 or `size`, and use only variables with smaller ids.
  Distribution distribution;
  bool is_vector = false;
  /// The elements' labels; null when they are 1, 2, ...
  std::shared_ptr<const std::vector<std::string>> labels = {};
  /// The first id of the declared variable that this one replicates, or -1.
  VarId replicates = -1;
  /// If its values are text, the words that 1, 2, ... stand for.
  std::shared_ptr<const std::vector<std::string>> words = {};

  [[nodiscard]] bool owns(VarId id) const { return id >= first && id < first + static_cast<VarId>(size); }
  /// Whether the formula uses any of its elements.
  [[nodiscard]] bool is_in(const Expr& x) const;
  /// All the elements, as one leaf.
  [[nodiscard]] Expr expr() const;
  [[nodiscard]] std::string element_name(std::size_t i) const;
};

/// What is known of some elements of one variable. The columns are constant, with size 1 or a row for each
/// id.
struct Observation {
  enum class Kind { Value, Interval };
  Kind kind = Kind::Value;
  /// Distinct. A vector distribution is observed whole and in order.
  Indices ids;
  Expr value = 0.0;
  /// lower < x <= upper. For a discrete variable, `x >= 3` is written with a lower end just below 3.
  Expr lower = -kInf;
  Expr upper = kInf;
};

/// An immutable value, cheap to copy: its parts are shared.
struct Model {
  /// In increasing order of id. Ids need not be contiguous.
  std::vector<std::shared_ptr<const Variable>> variables;
  std::vector<std::shared_ptr<const Observation>> observations;
  /// Observed conditions of size 1 that no Observation can express, such as `a < b`.
  std::vector<Expr> events;
  /// Conditions of size 1 that restrict and renormalise the prior.
  std::vector<Expr> assumptions;
  /// A power on every observation's likelihood.
  double likelihood_power = 1;
  /// A power on the densities of the unobserved variables that have no random parents.
  double prior_power = 1;

  /// The variable that owns the id.
  [[nodiscard]] const Variable& owner(VarId id) const { return *variables[position_of(id)]; }
  [[nodiscard]] std::size_t position_of(VarId id) const;
  /// That of one element; for an element of a vector distribution, that of the whole vector.
  [[nodiscard]] Distribution distribution_of(VarId id) const;
  /// Whether the test holds for some argument of a distribution, or some assumption.
  [[nodiscard]] bool prior_has(const std::function<bool(const Expr&)>& test) const;
  /// Whether some element of the variable has an Observation.
  [[nodiscard]] bool observes(const Variable& variable) const;
  /// Whether the variable has a child, an observation, an event or an assumption.
  [[nodiscard]] bool uses(const Variable& variable) const;
  /// An id above all those in use.
  [[nodiscard]] VarId next_id() const;
  /// The same model before any observation or event.
  [[nodiscard]] Model prior() const;
};

}  // namespace bayes
