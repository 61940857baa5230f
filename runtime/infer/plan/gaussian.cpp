// Linear-Gaussian blocks. Each unknown is rewritten as its prior mean plus a deviation, so that a scale near
// zero puts a large number on the diagonal alone, where it cancels nothing.

#include <fmt/core.h>

#include <map>

#include "runtime/infer/plan/elimination.h"
#include "runtime/infer/plan/gaussian_block.h"
#include "runtime/infer/plan/linear_form.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/math/special.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

bool is_normal(const Factor& factor) {
  return factor.source && factor.source->law.is("Normal") && !factor.source->upper &&
         factor.source->weight.bounds().lower >= 0;
}

/// The log integral, without its factors of 2 pi.
class LogIntegral : public Function {
 public:
  explicit LogIntegral(SystemPtr system) : system_(std::move(system)) {}
  [[nodiscard]] double cost() const override { return system_->cost(); }
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    return log_of(system_->integral(args));
  }
  void evaluate(std::span<const double* const> args, std::span<double> out) const override {
    std::ranges::transform(system_->integrals(args, out.size()), out.begin(),
                           [](const GaussianSystem::Integral& integral) { return log_of(integral).value; });
  }

 private:
  static Estimate log_of(const GaussianSystem::Integral& integral) {
    const Estimate result = Estimate{-0.5} * (integral.misfit + integral.log_determinant);
    // Far out, rounding could fake a peak.
    return result.error < 0.01 * (1 + std::abs(result.value)) ? result : Estimate{kNaN};
  }

  SystemPtr system_;
};

/// The standardised residual of one factor, as terms in the deviations less their origins.
GaussianRows rows_of(const Expr& residual, std::size_t rows, const Expr& precision_root,
                     const GaussianBlock& block) {
  std::vector<LinearTerm> terms;
  std::vector<VarId> culprits;
  expand_linear(residual, block.deviations, terms, culprits);
  const Separated weight = separate(precision_root);
  GaussianRows result{rows, {}};
  std::vector<Separated> offsets;
  const auto add_offset = [&](const Separated& piece) {
    const auto found = std::find_if(offsets.begin(), offsets.end(),
                                    [&](const Separated& known) { return same(known.scale, piece.scale); });
    if (found == offsets.end())
      offsets.push_back(piece);
    else
      found->column = found->column + piece.column;
  };
  const auto add_term = [&](Indices unknowns, const Separated& piece) {
    if (piece.column.is(0)) return;
    result.terms.push_back({std::move(unknowns), separate(piece.scale * weight.scale).scale,
                            weight.column.is(1) ? piece.column : piece.column * weight.column});
  };
  for (const auto& [leaf, coefficient] : terms) {
    if (!leaf) add_offset(separate(coefficient));
  }
  for (const auto& [leaf, coefficient] : terms) {
    if (!leaf) continue;
    const Separated piece = separate(coefficient);
    std::vector<int> unknowns(leaf->size());
    std::vector<double> origins(leaf->size());
    for (std::size_t i = 0; i < unknowns.size(); ++i)
      origins[i] = block.origins[unknowns[i] = block.position_of(leaf->ids()[i])];
    if (std::any_of(origins.begin(), origins.end(), [](double x) { return x != 0; }))
      add_offset({piece.scale, piece.column * Expr::column(std::move(origins))});
    add_term(Indices(std::move(unknowns)), piece);
  }
  for (const Separated& offset : offsets)
    add_term(Indices::range(static_cast<int>(block.ids.size()), 1), offset);
  return result;
}

struct Residual {
  Expr formula;
  std::size_t rows;
  Expr precision_root;
};

/// Each unknown is its prior mean plus a deviation. Parents go first, though a derived one has a higher id.
void write_in_deviations(GaussianBlock& block, const std::map<VarId, Distribution>& priors) {
  block.formulas.resize(block.ids.size());
  const std::function<void(VarId)> write = [&](VarId id) {
    const auto position = std::ranges::lower_bound(block.ids, id) - block.ids.begin();
    if (!block.formulas[position].is_constant()) return;
    const Expr& mean = priors.at(id).args[0];
    for (const VarId parent : variables_of(mean)) {
      if (priors.contains(parent)) write(parent);
    }
    block.formulas[position] =
        block.in_deviations(mean) + Expr::variable(id + kDeviationIds, Bounds::open(-kInf, kInf));
  };
  std::ranges::for_each(block.ids, write);
}

void build_system(GaussianBlock& block, std::span<const Residual> residuals) {
  std::vector<GaussianRows> rows;
  for (const Residual& residual : residuals)
    rows.push_back(rows_of(residual.formula, residual.rows, residual.precision_root, block));
  std::vector<Expr> formulas;
  for (const GaussianRows& each : rows) {
    for (const GaussianRows::Term& term : each.terms) {
      formulas.push_back(term.scale);
      if (!term.column.is_constant()) formulas.push_back(term.column);
    }
  }
  // With one scale throughout, as under the conjugate prior for a mean and a variance, the answer is a
  // formula.
  if (formulas[0].size() == 1 &&
      std::all_of(formulas.begin(), formulas.end(), [&](const Expr& x) { return same(x, formulas[0]); })) {
    block.common_scale = abs(formulas[0]);
    formulas.clear();
    for (GaussianRows& each : rows) {
      for (GaussianRows::Term& term : each.terms) term.scale = 1.0;
    }
  }
  block.inputs = leaves_of(formulas);
  std::vector<VarId> inputs;
  for (const Expr& leaf : block.inputs) inputs.push_back(leaf.ids()[0]);
  block.system = std::make_shared<const GaussianSystem>(block.ids.size(), rows, inputs);
}

/// Data far from the prior means make the sum of squares a small difference of large numbers. Measuring the
/// unknowns with fixed priors from a rough solution avoids that.
bool move_origins(GaussianBlock& block, const std::vector<bool>& has_fixed_prior,
                  const PlanContext& context) {
  std::vector<double> point;
  for (const Expr& leaf : block.inputs) {
    point.push_back(Unknown{leaf, context.guess(leaf.ids()[0])}.typical(0));
  }
  const auto rough = block.system->integral(point);
  if (!(rough.misfit_at_zero > (point.empty() ? 30 : 1e3) * rough.misfit.value)) return false;
  for (int j = 0; j < static_cast<int>(block.ids.size()); ++j) {
    const double one = 1;
    const double mean =
        has_fixed_prior[j] || point.empty() ? block.system->mean(point, {{&j, 1}, {&one, 1}}).value : 0;
    block.origins[j] = std::isfinite(mean) ? mean : 0;
  }
  return true;
}

}  // namespace

std::vector<VarId> gaussian_block(const Factors& factors) {
  std::vector<VarId> block;
  for (const Factor& factor : factors) {
    if (factor.role != Factor::Role::Prior || !is_normal(factor)) continue;
    for (const VarId id : variables_of(factor.source->value)) block.push_back(id);
  }
  std::sort(block.begin(), block.end());
  const auto remove = [&](std::vector<VarId> ids) {
    std::sort(ids.begin(), ids.end());
    return std::erase_if(block, [&](VarId id) { return contains(ids, id); }) > 0;
  };
  for (const Factor& factor : factors) {
    if (!block.empty())
      remove(is_normal(factor) ? variables_of(factor.source->law.args[1]) : factor.variables());
  }
  for (bool shrunk = true; shrunk && !block.empty();) {
    shrunk = false;
    for (const Factor& factor : factors) {
      if (!is_normal(factor)) continue;
      std::vector<LinearTerm> terms;
      std::vector<VarId> culprits;
      expand_linear(factor.source->law.args[0], block, terms, culprits);
      expand_linear(factor.source->value, block, terms, culprits);
      shrunk = remove(std::move(culprits)) || shrunk;
    }
  }
  return block;
}

Elimination eliminate_gaussian(const Factors& factors, std::vector<VarId> ids, const PlanContext& context) {
  auto block = std::make_shared<GaussianBlock>();
  block->ids = std::move(ids);
  block->origins.resize(block->ids.size());
  const auto in_block = [&](VarId id) { return contains(block->ids, id); };
  Factors rest;
  Factors normals;
  std::map<VarId, Distribution> priors;
  for (const Factor& factor : factors) {
    const std::vector<VarId> used = factor.variables();
    if (std::none_of(used.begin(), used.end(), in_block)) {
      rest.push_back(factor);
    } else if (factor.role != Factor::Role::Prior) {
      normals.push_back(factor);
    } else {
      for (Factor& side :
           split_rows(factor, [&](std::size_t row) { return in_block(factor.source->value.ids()[row]); })) {
        const Factor::Source& source = side.source.value();
        if (!in_block(source.value.ids()[0])) side.role = Factor::Role::Other;
        for (std::size_t row = 0; side.role == Factor::Role::Prior && row < side.rows; ++row) {
          priors[source.value.ids()[row]] = source.law.map([&](const Expr& arg) { return arg.row(row); });
        }
        normals.push_back(std::move(side));
      }
    }
  }
  std::vector<bool> has_fixed_prior;
  for (const auto& [id, prior] : priors) {
    block->deviations.push_back(id + kDeviationIds);
    has_fixed_prior.push_back(prior.args[1].is_constant());
  }
  write_in_deviations(*block, priors);
  std::vector<Residual> residuals;
  const Expr log_root_two_pi = Estimate{kLogSqrtTwoPi, kEpsilon / 2};
  for (const Factor& factor : normals) {
    const auto& [law, value, upper, weight] = factor.source.value();
    const auto own_deviation = [](VarId id) {
      return Expr::variable(id + kDeviationIds, Bounds::open(-kInf, kInf));
    };
    const Expr residual = factor.role == Factor::Role::Prior ? substitute(value, own_deviation)
                                                             : block->in_deviations(value - law.args[0]);
    residuals.push_back({residual, factor.rows, sqrt(weight) / law.args[1]});
    rest.push_back(Factor::of(-weight * (log(law.args[1]) + log_root_two_pi), factor.rows));
  }
  build_system(*block, residuals);
  if (move_origins(*block, has_fixed_prior, context)) build_system(*block, residuals);

  const auto count = static_cast<double>(block->ids.size());
  Expr log_mass = count * log_root_two_pi;
  if (block->inputs.empty()) {
    const auto integral = block->system->integral({});
    if (!(integral.log_determinant.error < 0.1 && std::isfinite(integral.log_determinant.value))) {
      throw Refusal("the covariates are so nearly collinear that rounding hides their effects",
                    "Centre each covariate, as in x - mean(x).");
    }
    const Expr& scale = block->common_scale;
    log_mass =
        log_mass - 0.5 * (integral.log_determinant + integral.misfit * square(scale)) - count * log(scale);
  } else {
    log_mass = log_mass + call(std::make_shared<LogIntegral>(block->system), block->inputs);
  }
  rest.push_back(Factor::of(log_mass, 1));
  const bool is_alone = block->inputs.empty() && block->common_scale.is_constant();
  return {
      {block->ids, [block](Scene& scene, std::span<const Expr> wanted) { block->resolve(scene, wanted); },
       block->ids.size() == 1 ? "conjugate" : "linear-Gaussian",
       fmt::format(
           "a normal prior that enters only the means of normal data, linearly, gives a normal posterior{}",
           is_alone ? "" : ", given the other unknowns")},
      std::move(rest)};
}

}  // namespace bayes
