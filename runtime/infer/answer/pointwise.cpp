// Each observation's predictive accuracy. Leaving one out reweights the nodes of the full posterior, and the
// model is refitted only for the rows where that fails its error check.

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/answer/draws.h"
#include "runtime/infer/answer/inner_rule.h"
#include "runtime/infer/answer/reweighting.h"
#include "runtime/infer/answer/whole_model.h"
#include "runtime/infer/formula_family.h"
#include "runtime/infer/graph/written_likelihood.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// A closed-form model is refitted for every distinct row, which is exact, unless there are more than this.
constexpr std::size_t kMostExactRefits = 1000;
constexpr std::size_t kMostCoreRefits = 100;
/// A longer list may have lost cases that would matter without one of the rows.
constexpr std::size_t kMostCases = 16;
constexpr std::size_t kLeastRowsForLattice = 30;
constexpr std::size_t kValuesPerChunk = 1 << 16;

/// Whether some rows may rule out values of the unknowns that have prior mass, as a count above 0 does a
/// zero rate. No reweighting of the posterior reaches those.
bool may_rule_out(const Expr& log_likelihood) {
  return !log_likelihood.bounds().finite() && any_node(log_likelihood, [](const Expr& x) {
    return !x.is_constant() && (x.bounds().integer || x.bounds().has_atoms || is_extreme(x));
  });
}

class PointwiseAccuracy {
 public:
  PointwiseAccuracy(Engine& engine, Engine::Part& part, std::size_t factor, bool leave_out,
                    std::size_t all_rows)
      : engine_(engine),
        part_(part),
        index_(factor),
        factor_(part.factors[factor]),
        leave_out_(leave_out),
        all_rows_(all_rows),
        has_exact_fit_(engine.fit(part).log_mass(false).dimension == 0),
        log_likelihood_(Factor::of(factor_.unweighted(), factor_.rows).log_density),
        narrows_support_(!factor_.conditions.empty() || may_rule_out(log_likelihood_)),
        rows_(factor_.rows) {}

  std::vector<Pointwise> run() {
    for (std::size_t row = 0; row < rows_.size(); ++row)
      rows_[row].count =
          factor_.source ? factor_.source->weight.value(factor_.source->weight.size() > 1 ? row : 0) : 1;
    const bool is_exact = has_exact_fit_ && rows_.size() <= kMostExactRefits;
    if (is_exact || !on_shared_spaces())
      parallel_for(rows_.size(), [&](std::size_t row) { on_its_own(row, is_exact); });
    return rows_;
  }

 private:
  /// A space that holds every unknown of the likelihood, with the likelihood in its terms.
  struct Shared {
    SpacePtr space;
    Expr log_likelihood;
  };

  /// The core that holds them all, or else a lattice over the few that there are. The scene's targets are the
  /// leaves.
  [[nodiscard]] std::optional<Shared> shared_space(const Scene& scene, std::span<const Expr> leaves) const {
    if (scene.is_one_core() && std::ranges::equal(leaves, scene.targets, same))
      return Shared{scene.cores[0], log_likelihood_};
    const auto is_awkward = [](const Link& link) {
      return link.law.discrete() || has_alternatives(link) || has_costly_tails(link.law);
    };
    if (rows_.size() < kLeastRowsForLattice || needs_draws(scene) || scene.continuous_dimension() == 0 ||
        std::ranges::any_of(scene.links, is_awkward))
      return std::nullopt;
    const SpacePtr space = engine_.space_of(scene);
    if (space->rule() != Space::Rule::Lattice && space->rule() != Space::Rule::Line) return std::nullopt;
    return Shared{space, substitute(log_likelihood_, [&](VarId id) {
                    const auto leaf = std::ranges::find(leaves, id, [](const Expr& x) { return x.ids()[0]; });
                    return scene.targets[leaf - leaves.begin()];
                  })};
  }

  /// False unless each case has such a space.
  bool on_shared_spaces() {
    const std::vector<Expr> leaves = leaves_of({&log_likelihood_, 1});
    if (leaves.empty() || leaves.size() > 100) return false;
    const std::vector<Scene> cases = engine_.scenes(leaves);
    if (cases.size() > kMostCases) return false;
    std::vector<Shared> spaces;
    for (const Scene& scene : cases) {
      auto shared = shared_space(scene, leaves);
      if (!shared) return false;
      spaces.push_back(std::move(*shared));
    }
    on_spaces(cases, spaces);
    return true;
  }

  /// Errors add over the rows, so each gets a share of the tolerance, though no less than rounding allows.
  [[nodiscard]] double allowed(const Cloud& cloud) const {
    const double tolerance = engine_.accuracy().tolerance(cloud.nodes->log_integral.dimension);
    return std::max(tolerance / static_cast<double>(all_rows_),
                    cloud.nodes->kind == Nodes::Kind::Scrambled ? 2 * tolerance : 1e-10);
  }

  /// Whether the sums over the rows, as they are reported, are within the tolerance.
  [[nodiscard]] bool totals_are_within(double tolerance) const {
    Estimate fit;
    Estimate variance;
    Estimate optimism;
    Estimate left_out;
    for (const Pointwise& row : rows_) {
      const Estimate count{row.count};
      fit = fit + count * row.log_mean;
      variance = variance + count * row.variance_log;
      if (!std::isfinite(row.optimism.error)) continue;
      optimism = optimism + count * row.optimism;
      left_out = left_out + count * row.left_out;
    }
    return std::ranges::all_of(std::array{fit - variance, variance, optimism, left_out},
                               [&](const Estimate& total) {
                                 return total.error <= 0.9 * tolerance * std::max(1.0, std::abs(total.value));
                               });
  }

  void fill_rows(std::span<const Scene> cases, std::span<const Shared> spaces,
                 std::span<const Cloud> clouds) {
    const std::size_t per_chunk = std::max<std::size_t>(kValuesPerChunk / clouds[0].nodes->size(), 16);
    parallel_for((rows_.size() + per_chunk - 1) / per_chunk, [&](std::size_t chunk) {
      const Indices picked = Indices::range(static_cast<int>(chunk * per_chunk),
                                            std::min(per_chunk, rows_.size() - chunk * per_chunk));
      std::vector<Pointwise> parts(picked.size() * cases.size());
      for (std::size_t c = 0; c < cases.size(); ++c) {
        const Expr formula = spaces[c].log_likelihood.rows(picked);
        const std::vector<double> logs = clouds[c].values({&formula, 1});
        std::vector<double> own(clouds[c].nodes->size());
        for (std::size_t i = 0; i < picked.size(); ++i) {
          std::copy_n(&logs[logs.size() > own.size() ? i * own.size() : 0], own.size(), own.begin());
          parts[i * cases.size() + c] = accuracy_on(clouds[c], own, leave_out_);
        }
      }
      for (std::size_t i = 0; i < picked.size(); ++i)
        set_row(picked[i], accuracy_over(cases, std::span(parts).subspan(i * cases.size(), cases.size())));
    });
  }

  void set_row(std::size_t row, Pointwise accuracy) {
    accuracy.count = rows_[row].count;
    rows_[row] = accuracy;
  }

  void on_spaces(std::span<const Scene> cases, std::span<const Shared> spaces) {
    std::vector<Cloud> clouds(spaces.size());
    const auto is_sampled = [](const Shared& each) { return each.space->rule() == Space::Rule::Cubature; };
    const auto coarsest = std::ranges::max_element(spaces, {}, is_sampled);
    const bool is_cubature = is_sampled(*coarsest);
    bool is_settled = false;
    for (int refinement = 0; !is_settled && refinement < (is_cubature ? 4 : 3); ++refinement) {
      bool has_finer = false;
      for (std::size_t c = 0; c < spaces.size(); ++c) {
        Cloud finer = cloud_of(spaces[c].space, is_sampled(spaces[c]) ? 2 + refinement : refinement);
        if (!finer.nodes && !clouds[c].nodes) finer = cloud_of(spaces[c].space, 0);
        has_finer = has_finer || finer.nodes;
        if (finer.nodes) clouds[c] = std::move(finer);
      }
      if (!has_finer) break;
      fill_rows(cases, spaces, clouds);
      is_settled = totals_are_within(coarsest->space->tolerance());
    }
    // Rows need no share of a tolerance that their total already meets.
    const double row_error = is_settled && !is_cubature ? std::numeric_limits<double>::max()
                                                        : allowed(clouds[coarsest - spaces.begin()]);
    parallel_for(leave_out_ ? rows_.size() : 0, [&](std::size_t row) { mend_left_out(row, row_error); });
  }

  void on_its_own(std::size_t row, bool is_exact) {
    const Expr l = log_likelihood_.row(row);
    Pointwise& result = rows_[row];
    if (l.is_constant()) {
      result = {result.count, l.estimate(), l.estimate(), {}, l.estimate(), {}};
      if (leave_out_ && narrows_support_) result.set_left_out(refitted(row));
      return;
    }
    std::vector<Scene> scenes = engine_.scenes({l});
    collapse(scenes[0]);
    // A group's own effect would need a lattice for each row, and two refits of the core cost less.
    if (leave_out_ && factor_.source && rows_.size() <= kMostCoreRefits && has_small_core(scenes[0], 1)) {
      result.log_mean = log_mass_with(row, 1) - engine_.fit(part_).log_mass(true);
      return result.set_left_out(refitted(row));
    }
    const auto is_listed = [](const Link& link) { return has_alternatives(link) || link.law.discrete(); };
    const bool has_cloud = !is_exact && scenes.size() == 1 && !scenes[0].targets[0].is_constant() &&
                           std::ranges::none_of(scenes[0].links, is_listed);
    if (has_cloud) {
      const Cloud cloud =
          needs_draws(scenes[0]) ? Draws(scenes[0]).at(2) : cloud_of(engine_.space_of(scenes[0]), 0);
      std::vector<double> logs = cloud.values(scenes[0].targets);
      set_row(row, accuracy_on(cloud, logs, leave_out_));
      if (leave_out_) mend_left_out(row, allowed(cloud));
      return;
    }
    result.mean_log = expectation(engine_, l);
    result.variance_log = covariance(engine_, l, l);
    result.log_mean = is_exact && factor_.source ? log_mass_with(row, 1) - engine_.fit(part_).log_mass(true)
                                                 : log(expectation(engine_, exp(l)));
    if (leave_out_) result.set_left_out(refitted(row));
  }

  void mend_left_out(std::size_t row, double allowed_error) {
    const Estimate left_out = rows_[row].left_out;
    const bool is_usable = std::isfinite(left_out.value) && !narrows_support_;
    if (is_usable && left_out.error <= allowed_error) return;
    const Estimate exact = refitted(row);
    if (!is_usable || !(left_out.error < exact.error)) rows_[row].set_left_out(exact);
  }

  [[nodiscard]] Estimate refitted(std::size_t row) const {
    return engine_.fit(part_).log_mass(true) - log_mass_with(row, -1);
  }

  /// The log evidence with one more copy of a row, or one fewer.
  [[nodiscard]] Estimate log_mass_with(std::size_t row, double change) const {
    Factors factors = part_.factors;
    Factors pieces = split_rows(factor_, [row](std::size_t i) { return i == row; });
    if (rows_[row].count + change > 0) {
      Factor::Source source = pieces[0].source.value();
      source.weight = rows_[row].count + change;
      pieces[0] = Factor::of(std::move(source), 1, Factor::Role::Observation);
    } else {
      pieces.erase(pieces.begin());
    }
    const auto place = factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(index_));
    factors.insert(place, pieces.begin(), pieces.end());
    if (rows_.size() <= kMostCoreRefits) drop_idle_rows(factors);
    return engine_.fit(factors, false)->log_mass(true);
  }

  Engine& engine_;
  Engine::Part& part_;
  std::size_t index_;
  const Factor& factor_;
  bool leave_out_;
  /// In the whole model.
  std::size_t all_rows_;
  bool has_exact_fit_;
  /// Without the conditions that all rows share, which the posterior meets.
  Expr log_likelihood_;
  bool narrows_support_;
  std::vector<Pointwise> rows_;
};

}  // namespace

std::vector<Pointwise> pointwise_accuracy(Engine& engine, bool leave_out) {
  if (!leave_out) require_written_likelihood(engine.graph());
  require_separate_rows(engine.graph());
  std::vector<std::pair<Engine::Part*, std::size_t>> observed;
  std::size_t all_rows = 0;
  for (Engine::Part* part : engine.parts()) {
    for (std::size_t f = 0; f < part->factors.size(); ++f) {
      if (part->factors[f].role != Factor::Role::Observation) continue;
      observed.emplace_back(part, f);
      all_rows += part->factors[f].rows;
    }
  }
  std::vector<Pointwise> all;
  for (const auto& [part, factor] : observed)
    std::ranges::copy(PointwiseAccuracy(engine, *part, factor, leave_out, all_rows).run(),
                      std::back_inserter(all));
  if (leave_out && datum_in_an_event(engine.graph()) != nullptr) {
    for (Pointwise& row : all) row.optimism = {kNaN};
  }
  return all;
}

}  // namespace bayes
