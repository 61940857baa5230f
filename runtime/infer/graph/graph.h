#pragma once

#include <mutex>
#include <unordered_map>

#include "runtime/infer/graph/factor.h"
#include "runtime/model/model.h"

namespace bayes {

/// A model indexed for inference: what is known of each variable, and which variables are connected.
class Graph {
 public:
  explicit Graph(Model model);

  [[nodiscard]] const Model& model() const { return model_; }

  /// Connected variables form a cluster, numbered by the position of its first.
  [[nodiscard]] int cluster_of(VarId id) const { return cluster_[position_of(id)]; }
  /// Those with an observation, an event or an assumption.
  [[nodiscard]] std::vector<int> informed_clusters() const;
  /// The factors of what is known in a cluster, and the priors of the unknowns that those depend on.
  [[nodiscard]] Factors factors(int cluster) const;

  /// Puts each observed variable's value in its place.
  [[nodiscard]] Expr with_observed(const Expr& x) const;
  /// The declared distribution of an unobserved variable, kept to the interval that it was seen in, if any.
  [[nodiscard]] Distribution law_of(VarId id) const;

 private:
  [[nodiscard]] std::size_t position_of(VarId id) const { return model_.position_of(id); }
  /// NaN for the elements that are not observed. Empty if none is.
  [[nodiscard]] std::span<const double> values_of(std::size_t position) const;
  void add_factors(std::size_t position, const std::vector<bool>& needed, Factors& factors) const;

  Model model_;
  std::vector<int> cluster_;
  /// Each variable's next in its cluster, and its first observation; each observation's next. -1 ends a list.
  std::vector<int> next_in_cluster_;
  std::vector<int> first_observation_;
  std::vector<int> next_observation_;
  mutable std::mutex lock_;
  mutable std::unordered_map<std::size_t, std::vector<double>> values_;
};

}  // namespace bayes
