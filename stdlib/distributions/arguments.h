#pragma once

// A script's arguments, matched to a catalogue entry's parameters, and the conditions on them.

#include <boost/container/small_vector.hpp>
#include "stdlib/distributions/catalogue.h"

namespace bayes {

enum class Domain { Real, Positive, NonNegative, Probability, PositiveProbability, Count, Whole };

Requirement require(std::string_view parameter, Domain domain, const Expr& value);
/// No weight is negative and some weight is positive.
std::vector<Requirement> require_weights(std::string_view parameter, std::span<const Expr> weights);

/// One entry of CatalogueEntry::parameters.
struct ParameterSlot {
  boost::container::small_vector<std::string_view, 3> names;
  bool optional = false;
  /// "...": it takes all the remaining positional arguments.
  bool repeated = false;
};

using ParameterSlots = boost::container::small_vector<ParameterSlot, 3>;
ParameterSlots parameter_slots(const CatalogueEntry& entry);
/// The first name of a slot.
std::string_view parameter_name(const CatalogueEntry& entry, std::size_t slot);

/// Every member throws Refusal when the argument is not of the kind asked for.
class BoundArguments {
 public:
  /// `spelling` is the name that the script used. Throws Refusal unless each required slot is filled once.
  BoundArguments(const CatalogueEntry& entry, std::string_view spelling, std::span<const Argument> arguments);

  [[nodiscard]] std::string_view spelling() const { return spelling_; }
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  [[nodiscard]] bool was_named(std::string_view name) const { return has(name) && !find(name)->name.empty(); }
  [[nodiscard]] const Argument& operator[](std::string_view name) const { return *find(name); }

  [[nodiscard]] Expr number(std::string_view name) const;
  /// For an alternative parameter, which the stored ones cannot check by name.
  [[nodiscard]] Expr number(std::string_view name, Domain domain) const;
  [[nodiscard]] std::vector<Expr> elements(std::string_view name) const;
  [[nodiscard]] std::vector<double> constants(std::string_view name) const;
  [[nodiscard]] std::vector<Distribution> distributions(std::string_view name) const;

  [[noreturn]] void refuse(const std::string& message) const;

 private:
  [[nodiscard]] const Argument* find(std::string_view name) const;

  const CatalogueEntry& entry_;
  std::string_view spelling_;
  std::vector<std::pair<std::string_view, const Argument*>> bound_;
};

}  // namespace bayes
