#pragma once

#include <optional>

#include "runtime/infer/space/groups/hermite_frames.h"
#include "runtime/infer/space/inner_integral.h"
#include "runtime/quadrature/sinh_rules.h"
#include "stdlib/expr/tape.h"

namespace bayes {

/// The log density of one or two effects in each of many groups, compiled. An effect's axis is unbounded, and
/// is measured by its prior if that has an unknown scale.
class GroupDensity {
 public:
  /// `log_density` and the effects' leaves have a row for each group.
  GroupDensity(const Expr& log_density, std::span<const Unknown> effects, std::span<const VarId> outer);

  [[nodiscard]] std::size_t groups() const { return groups_; }
  /// Where to begin when only the effects' guesses are known.
  [[nodiscard]] GroupStart start_from(std::span<const Unknown> effects) const;
  [[nodiscard]] bool has_spike() const { return spike_.has_value(); }
  /// Roughly the nanoseconds for one outer point.
  [[nodiscard]] double cost(double evaluations) const;

  /// The density at a few outer points. Cell g * count + i is group g at point i.
  class At {
   public:
    At(const GroupDensity& density, std::span<const double* const> outer,
       std::span<const std::size_t> points);

    [[nodiscard]] std::size_t count() const { return count_; }
    [[nodiscard]] std::size_t effects() const { return density_.effects_; }
    [[nodiscard]] std::size_t cells() const { return density_.groups_ * count_; }
    /// Where to write each cell's first effect, then its second.
    double* places() { return &inputs_[inputs_.size() - density_.effects_ * cells()]; }
    void evaluate(double* log_values) const;
    /// These two need a spike. The rests leave it out.
    void evaluate(double* log_values, double* rests);
    std::vector<Feature> spikes() { return features(density_.spike_.value()); }
    /// Each cell's zero and unit on its axis.
    std::vector<Feature> priors();
    /// A guess at each cell's frame.
    HermiteFrames frames_from(std::span<const GroupStart> starts);
    /// The first effect's mean or variance in each cell, from terms and their places at node * cells + cell.
    std::vector<double> moments(InnerResult result, std::span<const double> places,
                                std::span<const double> terms);

   private:
    std::vector<Feature> features(const std::array<Tape, 2>& tapes);

    const GroupDensity& density_;
    std::size_t count_;
    /// What the groups share, then their effects.
    std::vector<double> inputs_;
    std::vector<double> both_;
  };

 private:
  std::size_t groups_;
  std::size_t effects_;
  Scale scale_;
  /// What is free of the effects is computed once for each outer point, and feeds the others.
  std::optional<Tape> shared_;
  std::optional<Tape> total_;
  std::optional<Tape> with_rest_;
  /// Centres, then widths.
  std::optional<std::array<Tape, 2>> spike_;
  std::optional<std::array<Tape, 2>> prior_;
};

}  // namespace bayes
