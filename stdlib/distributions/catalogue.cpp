#include "stdlib/distributions/catalogue.h"

#include <fmt/core.h>

#include "stdlib/distributions/scalar_family.h"
#include "stdlib/listed.h"

namespace bayes {

namespace {

constexpr CatalogueEntry kDensity{
    .name = "Density",
    .group = "built",
    .parameters = "function, lower?, upper?",
    .summary = "A density in proportion to a function, which may use random variables.",
    .formula = "function(x) / (its integral from lower to upper)",
    .example = "x ~ Density(t -> 1 + t / 2, lower=-1, upper=1)"};

constexpr CatalogueEntry kMass{
    .name = "Mass",
    .group = "built",
    .parameters = "function, lower?, upper?",
    .summary = "Probabilities of whole numbers in proportion to a function, which may use random variables.",
    .formula = "function(k) / (its sum from lower to upper)",
    .example = "rank ~ Mass(k -> 1 / k, lower=1, upper=100)"};

}  // namespace

// Each is defined in the file of its name, in the folder of its group.
constexpr std::array kCatalogue = {
    &BAYES_LISTED(ScalarFamily, kBernoulli)->entry,
    &BAYES_LISTED(ScalarFamily, kBinomial)->entry,
    &BAYES_LISTED(ScalarFamily, kPoisson)->entry,
    &BAYES_LISTED(ScalarFamily, kGeometric)->entry,
    &BAYES_LISTED(ScalarFamily, kNegBinomial)->entry,
    &BAYES_LISTED(ScalarFamily, kBetaBinomial)->entry,
    &BAYES_LISTED(ScalarFamily, kBetaNegBinomial)->entry,
    &BAYES_LISTED(ScalarFamily, kHypergeometric)->entry,
    &BAYES_LISTED(ScalarFamily, kDiscreteUniform)->entry,
    BAYES_LISTED(CatalogueEntry, kCategorical),
    &BAYES_LISTED(ScalarFamily, kNormal)->entry,
    &BAYES_LISTED(ScalarFamily, kBeta)->entry,
    &BAYES_LISTED(ScalarFamily, kGamma)->entry,
    &BAYES_LISTED(ScalarFamily, kExponential)->entry,
    &BAYES_LISTED(ScalarFamily, kUniform)->entry,
    &BAYES_LISTED(ScalarFamily, kLogUniform)->entry,
    &BAYES_LISTED(ScalarFamily, kStudentT)->entry,
    &BAYES_LISTED(ScalarFamily, kCauchy)->entry,
    &BAYES_LISTED(ScalarFamily, kLaplace)->entry,
    &BAYES_LISTED(ScalarFamily, kLogistic)->entry,
    &BAYES_LISTED(ScalarFamily, kGumbel)->entry,
    &BAYES_LISTED(ScalarFamily, kLogNormal)->entry,
    &BAYES_LISTED(ScalarFamily, kInvGamma)->entry,
    &BAYES_LISTED(ScalarFamily, kChiSquared)->entry,
    &BAYES_LISTED(ScalarFamily, kWeibull)->entry,
    &BAYES_LISTED(ScalarFamily, kPareto)->entry,
    &BAYES_LISTED(ScalarFamily, kLomax)->entry,
    &BAYES_LISTED(ScalarFamily, kBetaPrime)->entry,
    &BAYES_LISTED(ScalarFamily, kHalfNormal)->entry,
    &BAYES_LISTED(ScalarFamily, kHalfCauchy)->entry,
    &BAYES_LISTED(ScalarFamily, kHalfStudentT)->entry,
    BAYES_LISTED(CatalogueEntry, kDirichlet),
    BAYES_LISTED(CatalogueEntry, kMultinomial),
    BAYES_LISTED(CatalogueEntry, kTruncated),
    BAYES_LISTED(CatalogueEntry, kMixture),
    BAYES_LISTED(CatalogueEntry, kPoint),
    &kDensity,
    &kMass,
    BAYES_LISTED(CatalogueEntry, kMatching),
};

namespace {

void check_lengths(std::string_view name, std::size_t& rows, std::size_t more) {
  if (more == 1 || more == rows) return;
  if (rows != 1) {
    throw Refusal(fmt::format("the arguments of {} have different lengths, {} and {}", name, rows, more),
                  "each must be one number or have the same length as the others");
  }
  rows = more;
}

Distribution in_stored_order(const CatalogueEntry& entry, const BoundArguments& given) {
  Distribution d{entry.family, {}};
  const ParameterSlots slots = parameter_slots(entry);
  d.args.reserve(slots.size());
  for (const ParameterSlot& slot : slots) d.args.push_back(given.number(slot.names.front()));
  return d;
}

}  // namespace

std::vector<std::string> CatalogueEntry::signatures() const {
  std::vector<std::string> forms = {std::string(name) + "("};
  const char* separator = "";
  for (const ParameterSlot& slot : parameter_slots(*this)) {
    std::vector<std::string> longer;
    for (const std::string& form : forms) {
      for (const std::string_view parameter : slot.names) {
        const bool by_name = slot.optional || parameter != slot.names.front();
        longer.push_back(fmt::format("{}{}{}{}", form, separator, parameter,
                                     slot.repeated ? "..."
                                     : by_name     ? "="
                                                   : ""));
      }
    }
    forms = std::move(longer);
    separator = ", ";
  }
  for (std::string& form : forms) form += ")";
  return forms;
}

std::span<const CatalogueEntry* const> catalogue() { return kCatalogue; }

const CatalogueEntry* find_distribution(std::string_view name) {
  const auto* found = std::ranges::find_if(kCatalogue, [&](const CatalogueEntry* entry) {
    return entry->name == name || (!name.empty() && entry->alias == name);
  });
  return found == kCatalogue.end() ? nullptr : *found;
}

Distribution build_distribution(std::string_view name, std::span<const Argument> arguments) {
  const CatalogueEntry& entry = *find_distribution(name);
  const BoundArguments given(entry, name, arguments);
  std::size_t rows = 1;
  if (dynamic_cast<const ScalarFamily*>(entry.family) != nullptr) {
    for (const Argument& argument : arguments) check_lengths(name, rows, argument.value.size());
  }
  Distribution d = entry.convert != nullptr ? entry.convert(given) : in_stored_order(entry, given);
  d.for_each_arg([&](const Expr& arg) { check_lengths(name, rows, arg.size()); });
  return d;
}

Distribution make(std::string_view family_name, std::vector<Expr> args, std::vector<Distribution> parts) {
  return {find_distribution(family_name)->family, std::move(args), std::move(parts)};
}

}  // namespace bayes
