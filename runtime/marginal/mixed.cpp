// The Marginal of a weighted average of others.

#include "runtime/marginal/marginal.h"

#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

class MixedMarginal final : public Marginal {
 public:
  MixedMarginal(const std::vector<Estimate>& weights, std::vector<MarginalPtr> parts,
                std::optional<Distribution> closed_form)
      : closed_form_(std::move(closed_form)) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (weights[i].value == 0) continue;
      support_ = parts_.empty() ? parts[i]->support() : hull(support_, parts[i]->support());
      has_density_ = has_density_ || parts[i]->has_density();
      parts_.push_back({weights[i], std::move(parts[i])});
    }
  }

  Tails tails(double x) const override {
    Tails total;
    for (const auto& [weight, part] : parts_) {
      const Tails own = part->tails(x);
      total = {total.lower + weight * own.lower, total.upper + weight * own.upper};
    }
    return total;
  }

  /// Where some parts end and others begin, it is that of the higher side.
  Estimate density(double x) const override {
    Estimate across;
    Estimate below;
    Estimate above;
    for (const auto& [weight, part] : parts_) {
      const Bounds ends = part->support();
      Estimate& side = x == ends.upper ? below : x == ends.lower ? above : across;
      side = side + weight * part->density(x);
    }
    return across + (below.value > above.value ? below : above);
  }

  Estimate probability(double x) const override { return average(&Marginal::probability, x); }

  std::vector<Atom> atoms() const override {
    std::vector<Atom> all;
    for (const auto& [weight, part] : parts_) {
      const std::vector<Atom> own = support_.integer ? part->atoms() : list_atoms(*part);
      if (own.empty() && support_.integer) return {};
      for (const Atom& atom : own) all.push_back({atom.value, weight * atom.probability});
    }
    return all.empty() ? all : atomic_marginal(std::move(all))->atoms();
  }

  std::vector<double> landmarks() const override {
    constexpr std::size_t kEnough = 600;
    std::vector<double> all;
    std::vector<double> kept;
    for (const auto& [weight, part] : parts_) {
      if (!part->has_density()) continue;
      std::ranges::copy(part->landmarks(), std::back_inserter(all));
      // The density may jump at a part's ends.
      const Bounds ends = part->support();
      if (ends.lower > support_.lower)
        kept.insert(kept.end(), {std::nextafter(ends.lower, -kInf), ends.lower});
      if (ends.upper < support_.upper)
        kept.insert(kept.end(), {ends.upper, std::nextafter(ends.upper, kInf)});
      if (const std::optional<Estimate> top = part->peak()) kept.push_back(top->value);
    }
    std::ranges::sort(all);
    for (std::size_t i = 0; i < all.size(); i += 1 + all.size() / kEnough) kept.push_back(all[i]);
    if (!all.empty()) kept.push_back(all.back());
    sort_distinct(kept);
    return kept;
  }

  std::optional<Estimate> peak() const override {
    return parts_.size() == 1 ? parts_[0].marginal->peak() : std::nullopt;
  }

  double guess_quantile(double p) const override {
    return std::ranges::max_element(parts_, {}, [](const Part& part) { return part.weight.value; })
        ->marginal->guess_quantile(p);
  }

  Bounds support() const override { return support_; }
  bool has_density() const override { return has_density_; }

  std::optional<Distribution> closed_form() const override {
    if (closed_form_) return closed_form_;
    if (parts_.size() == 1) return parts_[0].marginal->closed_form();
    return std::nullopt;
  }

 private:
  struct Part {
    Estimate weight;
    MarginalPtr marginal;
  };

  Estimate average(Estimate (Marginal::*member)(double) const, double x) const {
    Estimate total;
    for (const auto& [weight, part] : parts_) total = total + weight * ((*part).*member)(x);
    return total;
  }

  std::vector<Part> parts_;
  std::optional<Distribution> closed_form_;
  Bounds support_;
  bool has_density_ = false;
};

}  // namespace

MarginalPtr mixed_marginal(std::vector<Estimate> weights, std::vector<MarginalPtr> parts,
                           std::optional<Distribution> closed_form) {
  return std::make_shared<MixedMarginal>(weights, std::move(parts), std::move(closed_form));
}

}  // namespace bayes
