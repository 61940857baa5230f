#include "stdlib/distributions/total.h"

#include "stdlib/expr/node.h"

namespace bayes {
namespace {

/// A member of a family in which sizes add up, so long as the other argument is shared.
struct Additive {
  std::string_view family;
  Expr size;
  std::optional<Expr> shared = {};

  [[nodiscard]] Distribution with_size(const Expr& total) const {
    return shared ? make(family, {total, *shared}) : make(family, {total});
  }
};

std::optional<Additive> as_additive(const Distribution& law) {
  if (law.is("Poisson")) return Additive{"Poisson", law.args[0]};
  for (const auto& [single, family] :
       {std::pair("Bernoulli", "Binomial"), std::pair("Geometric", "NegBinomial"),
        std::pair("Exponential", "Gamma")}) {
    if (law.is(single)) return Additive{family, 1.0, law.args[0]};
    if (law.is(family)) return Additive{family, law.args[0], law.args[1]};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Distribution> total_of(const Distribution& each, std::size_t rows) {
  if (each.is("Normal") && each.args[1].size() == 1)
    return make("Normal", {sum(each.args[0], rows), sqrt(Expr(static_cast<double>(rows))) * each.args[1]});
  const auto row = as_additive(each);
  // The total would not tell all that the rows do about their sizes.
  if (!row || (row->shared && (row->shared->size() > 1 || !row->size.is_constant()))) return std::nullopt;
  return row->with_size(sum(row->size, rows));
}

std::optional<std::uint64_t> kind_of_summand(const Distribution& law) {
  const auto summand = as_additive(law);
  if (!summand) return std::nullopt;
  return mix(std::hash<std::string_view>()(summand->family), summand->shared ? summand->shared->hash() : 0);
}

Distribution total_of(std::span<const Distribution> summands) {
  std::vector<Expr> sizes;
  for (const Distribution& law : summands) sizes.push_back(as_additive(law).value().size);
  return as_additive(summands.front()).value().with_size(add_all(sizes));
}

}  // namespace bayes
