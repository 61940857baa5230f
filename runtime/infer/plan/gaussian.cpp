// Linear-Gaussian blocks. Each unknown is rewritten as its prior mean plus a deviation, so that a scale near
// zero puts a large number on the diagonal alone, where it cancels nothing.

#include <fmt/core.h>

#include <map>

#include "runtime/infer/plan/elimination.h"
#include "runtime/infer/plan/gaussian_system.h"
#include "runtime/infer/plan/linear_form.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/math/special.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using SystemPtr = std::shared_ptr<const GaussianSystem>;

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
    const auto integral = system_->integral(args);
    const Estimate result = Estimate{-0.5} * (integral.misfit + integral.log_determinant);
    // Far out, rounding could fake a peak.
    return result.error < 0.01 * (1 + std::abs(result.value)) ? result : Estimate{kNaN};
  }

 private:
  SystemPtr system_;
};

/// The mean of one linear form, or the covariance of two. It takes the system's inputs, then the
/// coefficients.
class Moment : public Function {
 public:
  Moment(SystemPtr system, std::vector<int> first, std::vector<int> second, bool is_variance)
      : system_(std::move(system)),
        first_(std::move(first)),
        second_(std::move(second)),
        is_variance_(is_variance) {}
  [[nodiscard]] Bounds range() const override { return Bounds::open(is_variance_ ? 0 : -kInf, kInf); }
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const auto point = args.first(args.size() - first_.size() - second_.size());
    const GaussianSystem::Form a{first_, args.subspan(point.size(), first_.size())};
    if (is_variance_) return system_->covariance(point, a, a);
    return second_.empty() ? system_->mean(point, a)
                           : system_->covariance(point, a, {second_, args.last(second_.size())});
  }

 private:
  SystemPtr system_;
  std::vector<int> first_;
  std::vector<int> second_;
  bool is_variance_;
};

/// What questions need of a block once it is solved.
struct Block {
  std::vector<VarId> ids;
  std::vector<VarId> deviations;
  /// Each unknown in terms of the deviations.
  std::vector<Expr> formulas;
  /// Subtracted from the deviations, so that the system's own means are small.
  std::vector<double> origins;
  SystemPtr system;
  std::vector<Expr> inputs;
  /// A factor of every row, which the system leaves out.
  Expr common_scale = 1.0;

  [[nodiscard]] Expr in_deviations(const Expr& x) const {
    return substitute(x, [&](VarId id) -> std::optional<Expr> {
      const auto found = std::lower_bound(ids.begin(), ids.end(), id);
      const auto position = static_cast<std::size_t>(found - ids.begin());
      return position < formulas.size() && *found == id ? std::optional(formulas[position]) : std::nullopt;
    });
  }

  [[nodiscard]] int position_of(VarId deviation) const {
    return static_cast<int>(std::lower_bound(deviations.begin(), deviations.end(), deviation) -
                            deviations.begin());
  }

  struct Form {
    Expr offset = 0.0;
    std::vector<int> unknowns;
    std::vector<Expr> coefficients;
  };

  [[nodiscard]] Form form_of(const Expr& x) const {
    std::vector<LinearTerm> terms;
    std::vector<VarId> culprits;
    if (!expand_linear(in_deviations(x), deviations, terms, culprits))
      throw Refusal("this formula has too many terms");
    Form form;
    std::map<int, Expr> merged;
    for (const auto& [leaf, coefficient] : terms) {
      Expr& total = leaf ? merged[position_of(leaf->ids()[0])] : form.offset;
      total = total + coefficient;
    }
    for (const auto& [unknown, coefficient] : merged) {
      if (coefficient.is(0)) continue;
      form.offset = form.offset + coefficient * origins[unknown];
      form.unknowns.push_back(unknown);
      form.coefficients.push_back(coefficient);
    }
    return form;
  }

  [[nodiscard]] Expr moment(const Form& a, const Form* b) const {
    if (a.unknowns.empty() || (b != nullptr && b->unknowns.empty())) return 0.0;
    const bool is_covariance = b != nullptr && b != &a;
    std::vector<Expr> args = inputs;
    args.insert(args.end(), a.coefficients.begin(), a.coefficients.end());
    if (is_covariance) args.insert(args.end(), b->coefficients.begin(), b->coefficients.end());
    return call(std::make_shared<Moment>(system, a.unknowns, is_covariance ? b->unknowns : std::vector<int>{},
                                         b == &a),
                std::move(args));
  }

  /// Writes the scene's linear forms as their means plus a triangular mix of new standard normals.
  void resolve(Scene& scene, std::span<const Expr> wanted) const {
    constexpr std::size_t kMostForms = 150;
    std::vector<Expr> spelt = affine_forms(scene, [&](VarId id) { return contains(ids, id); });
    if (spelt.size() > wanted.size()) spelt.assign(wanted.begin(), wanted.end());
    if (spelt.size() > kMostForms) {
      throw Refusal(
          fmt::format("this question is not linear in {} correlated normal unknowns, and the limit is {}",
                      spelt.size(), kMostForms),
          "Ask about fewer of them at once.");
    }
    std::vector<Form> forms;
    std::vector<std::vector<Expr>> factor(spelt.size());
    std::vector<Expr> normals;
    std::unordered_map<std::uint64_t, Expr> replacements;
    for (const Expr& x : spelt) forms.push_back(form_of(x));
    for (std::size_t i = 0; i < forms.size(); ++i) {
      checkpoint();
      normals.push_back(scene.new_variable(Bounds::open(-kInf, kInf)));
      std::vector<Expr> noise;
      for (std::size_t j = 0; j <= i; ++j) {
        std::vector<Expr> explained;
        for (std::size_t k = 0; k < j; ++k) explained.push_back(factor[i][k] * factor[j][k]);
        const Expr left = moment(forms[i], &forms[j]) - add_all(explained);
        factor[i].push_back(j == i ? sqrt(max(left, 0.0))
                                   : select(less(0.0, factor[j][j]), left / factor[j][j], 0.0));
        noise.push_back(factor[i][j] / common_scale * normals[j]);
      }
      replacements[spelt[i].hash()] = (forms[i].offset + moment(forms[i], nullptr)) + add_all(noise);
    }
    const auto lookup = [&](const Expr& x) {
      const auto found = replacements.find(x.hash());
      return found == replacements.end() ? std::nullopt : std::optional(found->second);
    };
    scene.transform([&](const Expr& formula) {
      return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
        if (x.op() != Op::Variable || x.size() == 1) return lookup(x);
        return substitute(x, [&](VarId id) { return lookup(Expr::variable(id, x.bounds())); });
      });
    });
    for (const Expr& normal : normals) scene.links.push_back({normal, make("Normal", {0.0, 1.0})});
  }
};

/// The standardised residual of one factor, as terms in the deviations less their origins.
GaussianRows rows_of(const Expr& residual, std::size_t rows, const Expr& precision_root, const Block& block) {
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

void build_system(Block& block, std::span<const Residual> residuals) {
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
    block.common_scale = formulas[0];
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
bool move_origins(Block& block, const std::vector<bool>& has_fixed_prior, const PlanContext& context) {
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
  auto block = std::make_shared<Block>();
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
    block->formulas.push_back(block->in_deviations(prior.args[0]) +
                              Expr::variable(id + kDeviationIds, Bounds::open(-kInf, kInf)));
    has_fixed_prior.push_back(prior.args[1].is_constant());
  }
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
