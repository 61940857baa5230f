// The Marginal of a list of values with their probabilities.

#include "runtime/marginal/atom_width.h"
#include "runtime/marginal/marginal.h"

namespace bayes {
namespace {

std::vector<Atom> merged(std::vector<Atom> atoms, double blur) {
  std::ranges::stable_sort(atoms, {}, &Atom::value);
  std::vector<Atom> distinct;
  for (const Atom& atom : atoms) {
    if (!distinct.empty() && is_same_atom(distinct.back().value, atom.value, blur)) {
      distinct.back().probability = distinct.back().probability + atom.probability;
    } else {
      distinct.push_back(atom);
    }
  }
  return distinct;
}

class AtomicMarginal final : public Marginal {
 public:
  AtomicMarginal(std::vector<Atom> atoms, const Listing& listing)
      : atoms_(merged(std::move(atoms), listing.blur)),
        omitted_(listing.omitted),
        blur_(listing.blur),
        tails_(atoms_.size() + 1) {
    const std::size_t count = atoms_.size();
    tails_.front().lower =
        tails_.back().upper = {0, omitted_, count == 0 ? 0 : atoms_[0].probability.dimension};
    for (std::size_t i = 0; i < count; ++i) {
      tails_[i + 1].lower = tails_[i].lower + atoms_[i].probability;
      tails_[count - i - 1].upper = tails_[count - i].upper + atoms_[count - i - 1].probability;
      support_.integer = support_.integer && atoms_[i].value == std::floor(atoms_[i].value);
      if (atoms_[i].probability.value > 0) {
        support_.lower = std::min(support_.lower, atoms_[i].value);
        support_.upper = atoms_[i].value;
      }
    }
    if (listing.range) {
      support_.lower = std::min(support_.lower, listing.range->lower);
      support_.upper = std::max(support_.upper, listing.range->upper);
    }
  }

  Tails tails(double x) const override { return tails_[count_up_to(x)]; }

  Estimate probability(double x) const override {
    const std::size_t count = count_up_to(x);
    const bool listed = count > 0 && is_same_atom(atoms_[count - 1].value, x, blur_);
    return (listed ? atoms_[count - 1].probability : Estimate{}) + Estimate{0, omitted_};
  }

  /// So far out, it may be a value that is not listed.
  Estimate quantile(double p) const override {
    Estimate own = Marginal::quantile(p);
    if (p > 0 && p < 1 && std::min(p, 1 - p) <= 2 * omitted_)
      own.error = std::max(own.error, std::abs(own.value - (p < 0.5 ? support_.lower : support_.upper)));
    return own;
  }

  Estimate density(double /*x*/) const override { return {}; }
  Bounds support() const override { return support_; }
  bool has_density() const override { return false; }
  std::vector<Atom> atoms() const override { return atoms_; }

 private:
  std::size_t count_up_to(double x) const {
    return static_cast<std::size_t>(
        std::ranges::upper_bound(atoms_, x + atom_width(x, blur_), {}, &Atom::value) - atoms_.begin());
  }

  std::vector<Atom> atoms_;
  double omitted_;
  double blur_;
  /// Just after each number of atoms.
  std::vector<Tails> tails_;
  Bounds support_{kInf, -kInf, false, false, true};
};

}  // namespace

MarginalPtr atomic_marginal(std::vector<Atom> atoms, const Listing& listing) {
  return std::make_shared<AtomicMarginal>(std::move(atoms), listing);
}

}  // namespace bayes
