#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/infer/memo.h"
#include "runtime/infer/space/divergence.h"
#include "runtime/quadrature/cubature/cubature.h"
#include "runtime/quadrature/lattice.h"
#include "runtime/quadrature/line.h"
#include "runtime/quadrature/nested.h"
#include "stdlib/work/refusal.h"

namespace bayes {

/// The share of the tolerance to which cubature takes a total.
inline constexpr double kEvidenceShare = 0.3;

/// The tolerance that the user asked for, if any.
struct Accuracy {
  std::optional<double> requested;
  /// For each nested integral. A route that has another to fall back on sets less.
  double most_work = kMostWork;

  [[nodiscard]] double tolerance(std::size_t dimension) const;
};

/// Sharpens the approximations inside a density, given typical values of its unknowns: for each, one number
/// for the peak then equally many points near it and far from it. Returns whether the density has changed. A
/// first call without points lets them be rough while the peak is sought.
using Tuner =
    std::function<bool(std::span<const VarId> ids, std::span<const double> points, double allowed_error)>;

/// A Problem, integrated by the rule that suits it. Thread-safe.
class Space {
 public:
  using Shrinkings = std::array<int, kMostLatticeAxes>;
  enum class Rule { Sum, Line, Lattice, Nested, Cubature };

  /// Is shown several peaks, each as a guess for every unknown. If it takes them over, the space is left
  /// unfinished.
  using PeakTaker = std::function<bool(const std::vector<std::vector<Guess>>&)>;

  Space(Problem problem, Accuracy accuracy, std::span<const Tuner> tuners = {}, const PeakTaker& taker = {});
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;

  /// With guesses taken from the integral.
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Chart& chart() const { return chart_; }
  [[nodiscard]] const Integrand& integrand() const { return *integrand_; }
  [[nodiscard]] Accuracy accuracy() const { return accuracy_; }
  [[nodiscard]] Rule rule() const { return rule_; }
  [[nodiscard]] double tolerance() const { return accuracy_.tolerance(dimension_); }
  [[nodiscard]] double nested_tolerance() const;
  [[nodiscard]] std::optional<std::size_t> position_of(VarId id) const;
  /// The error that the density brings with it, from inner integrals and the like.
  [[nodiscard]] Estimate noise() const { return noise_; }
  [[nodiscard]] const std::vector<Peak>& peaks() const { return peaks_; }

  /// To the tolerance, where that can be reached.
  [[nodiscard]] Estimate log_integral() const;
  /// What the first pass gave, which is enough to tell whether there is any mass.
  [[nodiscard]] Estimate rough_log_integral() const { return log_integral_; }

  /// Nodes on the axes. Each refinement is finer than the one before; null when there is no finer.
  [[nodiscard]] const Nodes* nodes(int refinement) const;
  [[nodiscard]] const Lattice* lattice(int refinement) const;
  /// The first lattice with each step shrunk so many times. Null if that is out of reach.
  [[nodiscard]] const Lattice* shrunk_lattice(const Shrinkings& shrinkings) const;
  /// The function of the first axis, when the rule is Line or Nested.
  [[nodiscard]] const Profile& profile() const { return profile_; }
  /// Quasi-random nodes, whatever the rule. Every axis must be continuous.
  [[nodiscard]] const Cubature& cubature() const;
  [[nodiscard]] const DivergenceTest& divergence() const;
  /// Shows the tuners the first peak. Returns whether there is one and any of them said yes.
  [[nodiscard]] bool tune(std::span<const Tuner> tuners) const;
  /// A formula at the peak, with the error of its rounding and its calls. 0 if it has no value there.
  [[nodiscard]] Estimate at_peak(const Expr& formula) const;
  /// Formulas in the unknowns at nodes of its own, one row after another.
  [[nodiscard]] std::vector<double> values(std::span<const Expr> formulas, const Nodes& nodes) const;

 private:
  bool integrate(std::span<const Tuner> tuners, const PeakTaker& taker);
  [[nodiscard]] std::vector<Guess> guesses_from(std::span<const Peak> peaks) const;
  bool try_lattice(const Peak& peak) const;
  void integrate_adaptively();
  void unbend();
  void redraw(Chart chart);

  void measure_noise();
  void record_guesses();
  [[nodiscard]] bool agrees(const Estimate& log_integral, const Estimate& reference) const;
  [[nodiscard]] double lattice_tolerance() const;

  [[nodiscard]] std::size_t most_nodes() const;

  Problem problem_;
  Accuracy accuracy_;
  std::size_t dimension_;
  Chart chart_;
  std::unique_ptr<Integrand> integrand_;
  Rule rule_ = Rule::Sum;
  std::vector<Peak> peaks_;
  Profile profile_;
  Estimate log_integral_;
  Estimate noise_;
  double surrogate_error_ = 0;

  mutable std::recursive_mutex lock_;
  mutable std::vector<std::unique_ptr<Lattice>> lattices_;
  mutable bool lattices_exhausted_ = false;
  mutable std::map<Shrinkings, std::unique_ptr<Lattice>> shrunk_lattices_;
  mutable std::optional<Nodes> adaptive_nodes_;
  mutable std::unique_ptr<Cubature> cubature_;
  mutable std::optional<DivergenceTest> divergence_;
  using KnownValues = std::pair<Expr, std::vector<double>>;
  mutable Memo<std::shared_ptr<const KnownValues>> costly_values_{64};
};

/// For a density that is known to have mass when none was found.
Refusal lost_mass();

using SpacePtr = std::shared_ptr<const Space>;

}  // namespace bayes
