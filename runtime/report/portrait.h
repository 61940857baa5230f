#pragma once

// One target's posterior, as the cells that several reports share.

#include "runtime/marginal/intervals.h"
#include "runtime/report/table.h"

namespace bayes {

/// Whether the values stand for words, so that their order and average mean nothing.
bool is_text(const Target& target);

/// A value of the target: a word or a truth value if it stands for one, or else `number`.
Cell value_cell(const Target& target, Number number);

class Portrait {
 public:
  Portrait(const Posterior& posterior, Target target);
  /// The average of one target over rival models, by their posterior probabilities.
  Portrait(std::span<const Rival> rivals, std::span<const Estimate> probabilities, std::size_t target);

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const MarginalPtr& marginal() const { return marginal_; }

  /// The closed form, or null.
  [[nodiscard]] Cell distribution() const;
  /// Mean and sd. One that is out of reach is null, with a note.
  std::vector<Cell> moments(Section& section);
  /// Mean, sd, median and the 95% equal-tailed interval.
  std::vector<Cell> summary(Section& section);
  /// Lower, upper and mass.
  std::vector<Cell> interval(const CredibleInterval& interval, Section& section);
  /// A value on the target's own scale.
  Number location(Estimate x, Section& section);
  /// For a report that has no numbers to give of a text target: null cells, with a note.
  std::vector<Cell> no_numbers(std::size_t count, Section& section) const;

 private:
  struct Source {
    Estimate weight;
    Posterior posterior;
    Expr value;
  };

  [[nodiscard]] Estimate mean() const;
  Estimate sd();
  /// The sd, or the interquartile range where there is none.
  double spread();

  Target target_;
  std::vector<Source> sources_;
  MarginalPtr marginal_;
  std::optional<Estimate> sd_;
  std::optional<double> spread_;
  std::optional<double> least_spread_;
};

}  // namespace bayes
