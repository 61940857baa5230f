#include "runtime/infer/marginals/newton_inverse.h"

#include <numeric>

#include "runtime/infer/graph/factor.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr int kMostSteps = 60;
/// In spreads. The step that is this short leaves its square.
constexpr double kLastStep = 1e-7;

/// Of a rising function, in spreads from the guess.
class Search {
 public:
  [[nodiscard]] double place() const { return place_; }

  /// Takes the function's excess and its slope at the place. True once the place is the root, or undefined.
  bool ends_with(double excess, double slope, double rounding) {
    if (std::abs(excess) <= rounding && slope > 0) return true;
    const bool is_usable = slope > 0 && std::isfinite(excess + slope);
    // A place where the function does not rise bounds the search on its own side.
    ((is_usable ? excess > 0 : place_ > last_usable_) ? upper_ : lower_) = place_;
    if (is_usable) last_usable_ = place_;
    const double step = is_usable ? -excess / slope : kNaN;
    if (std::abs(step) < kLastStep) return (place_ += step), true;
    // On a tail that levels off, Newton's steps do not shrink.
    const bool crawls = step / last_step_ > 0.5 && std::isinf(upper_ - lower_);
    const double longest = 3 + std::abs(place_);
    const double next = place_ + (last_step_ = std::clamp(crawls ? 2 * last_step_ : step, -longest, longest));
    place_ = next > lower_ && next < upper_ ? next : (lower_ + upper_) / 2;
    if (std::isfinite(place_) && upper_ - lower_ > kLastStep * kLastStep) return false;
    place_ = kNaN;
    return true;
  }

 private:
  double place_ = 0;
  double lower_ = -kInf;
  double upper_ = kInf;
  double last_usable_ = 0;
  double last_step_ = kNaN;
};

/// Its arguments are the wanted value and then the other variables.
class Root : public Function {
 public:
  /// The first id is that of the variable to solve for.
  Root(const Expr& rising, std::span<const VarId> ids)
      : tape_(std::array{rising, derivative(rising, ids[0])}, ids) {}

  [[nodiscard]] double cost() const override { return 5 * (tape_.cost() + 10); }

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    return {evaluate_one(args), kLastStep * kLastStep};
  }

  void evaluate(std::span<const double* const> args, std::span<double> out) const override {
    std::vector<Search> searches(out.size());
    std::vector<std::size_t> open(out.size());
    std::iota(open.begin(), open.end(), 0);
    std::ranges::fill(out, kNaN);
    std::vector<double> inputs;
    for (int step = 0; step < kMostSteps && !open.empty(); ++step) {
      inputs.clear();
      for (std::size_t j = 0; j < args.size(); ++j) {
        for (const std::size_t i : open) inputs.push_back(j == 0 ? searches[i].place() : args[j][i]);
      }
      const std::vector<double> values = tape_.run(inputs, open.size());
      std::vector<std::size_t> left;
      for (std::size_t k = 0; k < open.size(); ++k) {
        const std::size_t i = open[k];
        if (searches[i].ends_with(values[k] - args[0][i], values[open.size() + k],
                                  2 * kEpsilon * std::abs(args[0][i])))
          out[i] = searches[i].place();
        else
          left.push_back(i);
      }
      open = std::move(left);
    }
  }

 private:
  Tape tape_;
};

}  // namespace

Expr newton_inverse(const Expr& f, const Unknown& unknown, bool is_increasing, const Expr& y) {
  const Scale scale = unknown.scale();
  const auto [centre, spread] = on_axis(unknown.guess, scale);
  const Expr spreads = Expr::variable(unknown.id(), Bounds::open(-kInf, kInf));
  const Expr x = stretch_between(centre + spread * spreads, scale.lower, scale.upper).x;
  const double sign = is_increasing ? 1 : -1;
  std::vector<VarId> ids = {unknown.id()};
  std::vector<Expr> args = {sign * y};
  for (const Expr& leaf : leaves_of({&f, 1})) {
    if (leaf.ids()[0] != unknown.id()) ids.push_back(args.emplace_back(leaf).ids()[0]);
  }
  const auto root = std::make_shared<Root>(sign * substitute(f, unknown.id(), x), ids);
  return substitute(x, unknown.id(), call(root, std::move(args)));
}

}  // namespace bayes
