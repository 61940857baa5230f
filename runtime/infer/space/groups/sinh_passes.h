#pragma once

#include "runtime/infer/space/groups/group_density.h"

namespace bayes {

/// Integrates one effect in each group by ever finer sinh rules, each placed by the one before.
struct SinhPasses {
  const GroupDensity& density;
  std::span<const GroupStart> starts;
  InnerResult result;
  Scale scale;
  /// For all the groups together.
  double allowed_error;
  /// A total below this needs fewer digits in proportion.
  double important;

  /// Writes the groups' total for each of the points to its place in `out`, and returns those that it could
  /// not settle.
  std::vector<std::size_t> run(std::span<const double* const> outer, std::span<const std::size_t> points,
                               std::span<double> out) const;
  /// About how many times it evaluates the density.
  [[nodiscard]] double evaluations() const;

 private:
  [[nodiscard]] int first_pass() const;
  [[nodiscard]] std::size_t nodes_in(int pass) const;
  [[nodiscard]] std::vector<SinhFrame> first_frames(GroupDensity::At at) const;
  std::vector<double> weigh(GroupDensity::At& at, SinhRules& rules) const;
};

}  // namespace bayes
