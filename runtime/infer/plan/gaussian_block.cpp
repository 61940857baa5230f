#include "runtime/infer/plan/gaussian_block.h"

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <set>

#include "runtime/infer/plan/linear_form.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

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

/// The root of what is left of a variance, if only rounding can take that to 0. As a call, that guard is no
/// corner.
class Spread final : public Function {
 public:
  [[nodiscard]] Bounds range() const override { return Bounds::open(0, kInf); }
  [[nodiscard]] double cost() const override { return 5; }
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    return sqrt(Estimate{std::max(args[0], kEpsilon * args[1])});
  }
};

/// Whether a form uses an unknown that none before it does, so that they cannot determine it.
bool is_fresh(std::span<const GaussianBlock::Form> forms, std::size_t i) {
  for (std::size_t k = 0; k < forms[i].unknowns.size(); ++k) {
    const auto has_it = [&](const auto& other) {
      return std::ranges::binary_search(other.unknowns, forms[i].unknowns[k]);
    };
    if (forms[i].coefficients[k].is_constant() && std::ranges::none_of(forms.first(i), has_it)) return true;
  }
  return false;
}

Expr spread_of(const Expr& variance, const Expr& whole, bool is_positive) {
  static const auto spread = std::make_shared<const Spread>();
  return is_positive && variance.op() != Op::Call && !variance.is_constant() ? call(spread, {variance, whole})
                                                                             : sqrt(max(variance, 0.0));
}

}  // namespace

Expr GaussianBlock::in_deviations(const Expr& x) const {
  return substitute(x, [&](VarId id) -> std::optional<Expr> {
    const auto found = std::lower_bound(ids.begin(), ids.end(), id);
    const auto position = static_cast<std::size_t>(found - ids.begin());
    return position < formulas.size() && *found == id ? std::optional(formulas[position]) : std::nullopt;
  });
}

int GaussianBlock::position_of(VarId deviation) const {
  return static_cast<int>(std::lower_bound(deviations.begin(), deviations.end(), deviation) -
                          deviations.begin());
}

GaussianBlock::Form GaussianBlock::form_of(const Expr& x) const {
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
    // The residuals from an origin were rounded at its size.
    form.offset =
        form.offset + coefficient * Estimate{origins[unknown], kEpsilon * std::abs(origins[unknown])};
    form.unknowns.push_back(unknown);
    form.coefficients.push_back(coefficient);
  }
  return form;
}

Expr GaussianBlock::moment(const Form& a, const Form* b) const {
  if (a.unknowns.empty() || (b != nullptr && b->unknowns.empty())) return 0.0;
  const bool is_covariance = b != nullptr && b != &a;
  std::vector<Expr> args = inputs;
  args.insert(args.end(), a.coefficients.begin(), a.coefficients.end());
  if (is_covariance) args.insert(args.end(), b->coefficients.begin(), b->coefficients.end());
  const std::vector<int> second = is_covariance ? b->unknowns : std::vector<int>{};
  const std::uint64_t key = std::accumulate(
      second.begin(), second.end(),
      std::accumulate(a.unknowns.begin(), a.unknowns.end(), mix(a.unknowns.size(), b == &a ? 1 : 0), mix),
      mix);
  return call(moments.get(key, [&] { return std::make_shared<Moment>(system, a.unknowns, second, b == &a); }),
              std::move(args));
}

void GaussianBlock::resolve(Scene& scene, std::span<const Expr> wanted) const {
  constexpr std::size_t kMostForms = 150;
  // That one is the greatest is a matter of its gaps to the others, which are one fewer.
  for (Expr& target : scene.targets) {
    if (target.bounds().boolean() && std::ranges::any_of(target.args(), is_extreme))
      target = Product(target).formula();
  }
  std::vector<Expr> spelt = affine_forms(scene, [&](VarId id) { return contains(ids, id); });
  const auto is_unfit = [&](const Expr& x) {
    if (x.op() == Op::Variable) return false;
    const auto coefficients = form_of(x).coefficients;
    // A form such as z * d is a normal for most values of z, but an atom where z is 0.
    if (std::ranges::none_of(coefficients, [](const Expr& c) { return zero_event(c).is(0); })) return true;
    // A prediction among its coefficients would come to depend on itself, through a later form.
    return spelt.size() > 1 && std::ranges::any_of(scene.links, [&](const Link& link) {
             const auto uses_link = [&](const Expr& c) { return depends_on(c, link.id()); };
             return !link.law.is_constant() && uses_link(x) && std::ranges::any_of(coefficients, uses_link);
           });
  };
  if (spelt.size() > wanted.size() || std::ranges::any_of(spelt, is_unfit))
    spelt.assign(wanted.begin(), wanted.end());
  if (spelt.size() > kMostForms) {
    throw Refusal(
        fmt::format("this question is not linear in {} correlated normal unknowns, and the limit is {}",
                    spelt.size(), kMostForms),
        "Ask about fewer of them at once.");
  }
  // The last form gets a normal of its own, whose tail is a closed form unless it is in a divisor.
  std::set<std::uint64_t> divisors;
  for (const Expr& target : scene.targets) {
    visit(target, [&](const Expr& x) {
      if (x.op() == Op::Div) divisors.insert(x.arg(1).hash());
      return true;
    });
  }
  std::ranges::stable_partition(spelt, [&](const Expr& x) { return divisors.contains(x.hash()); });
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
      const Expr covariance = moment(forms[i], &forms[j]);
      const Expr left = covariance - add_all(explained);
      factor[i].push_back(j == i ? spread_of(left, covariance, is_fresh(forms, i))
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
  // The last is innermost, so that a limit on each form bounds its own normal given those before.
  for (auto normal = normals.rbegin(); normal != normals.rend(); ++normal)
    scene.links.push_back({*normal, make("Normal", {0.0, 1.0})});
}

}  // namespace bayes
