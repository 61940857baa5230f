#include "stdlib/distributions/arguments.h"

#include <fmt/core.h>

#include "stdlib/distributions/formulas.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

std::string_view take_name(std::string_view& text) {
  const auto ends_name = [](char c) { return c == ',' || c == '|' || c == '?' || c == '.'; };
  const std::string_view name(text.begin(), std::ranges::find_if(text, ends_name));
  text.remove_prefix(name.size());
  return name;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// What decides the sign of x. The sd of Normal(var=v) is valid just where v is positive.
Expr sign_source(const Expr& x) {
  if (x.op() == Op::Sqrt) return sign_source(x.arg(0));
  if (x.op() == Op::Div && x.arg(0).bounds().positive()) return sign_source(x.arg(1));
  return x;
}

/// Only a constant can be infinite with positive probability.
Expr is_finite(const Expr& x) {
  return x.is_constant() && !x.bounds().bounded() ? less(abs(x), kInf) : Expr(1.0);
}

}  // namespace

Requirement require(std::string_view parameter, Domain domain, const Expr& value) {
  const auto that = [&](const Expr& holds, std::string_view wording) {
    return Requirement{holds, parameter, wording, value};
  };
  const Expr finite = is_finite(value);
  if (!always(finite, 1) || domain == Domain::Real) return that(finite, "must be a finite number");
  switch (domain) {
    case Domain::Positive: return that(less(0.0, sign_source(value)), "must be positive");
    case Domain::NonNegative: return that(less_equal(0.0, value), "must not be negative");
    case Domain::Probability:
      return that(both(less_equal(0.0, value), less_equal(value, 1.0)), "must be between 0 and 1");
    case Domain::PositiveProbability:
      return that(both(less(0.0, value), less_equal(value, 1.0)), "must be above 0 and at most 1");
    case Domain::Count:
      return that(both(less_equal(0.0, value), is_whole(value)), "must be a whole number, 0 or more");
    default: return that(is_whole(value), "must be a whole number");
  }
}

std::vector<Requirement> require_weights(std::string_view parameter, std::span<const Expr> weights) {
  std::vector<Requirement> all;
  for (const Expr& weight : weights) all.push_back(require(parameter, Domain::NonNegative, weight));
  const Expr total = add_all(weights);
  all.push_back({less(0.0, total), parameter, "must not all be 0", total});
  return all;
}

ParameterSlots parameter_slots(const CatalogueEntry& entry) {
  ParameterSlots slots;
  for (std::string_view rest = entry.parameters; !rest.empty();) {
    ParameterSlot& slot = slots.emplace_back();
    do {
      slot.names.push_back(take_name(rest));
    } while (take_prefix(rest, "|"));
    slot.optional = take_prefix(rest, "?");
    slot.repeated = take_prefix(rest, "...");
    take_prefix(rest, ", ");
  }
  return slots;
}

std::string_view parameter_name(const CatalogueEntry& entry, std::size_t slot) {
  std::string_view rest = entry.parameters;
  for (std::size_t i = 0; i < slot; ++i) rest.remove_prefix(rest.find(' ') + 1);
  return take_name(rest);
}

BoundArguments::BoundArguments(const CatalogueEntry& entry, std::string_view spelling,
                               std::span<const Argument> arguments)
    : entry_(entry), spelling_(spelling) {
  const ParameterSlots slots = parameter_slots(entry);
  const auto filled_by = [&](const ParameterSlot& slot) {
    return std::ranges::find_if(slot.names, [&](std::string_view name) { return has(name); });
  };
  const auto is_free = [&](const ParameterSlot& slot) {
    return slot.repeated || filled_by(slot) == slot.names.end();
  };
  bound_.reserve(arguments.size());
  std::size_t position = 0;
  for (const Argument& argument : arguments) {
    if (argument.name.empty()) {
      while (position < slots.size() && !is_free(slots[position])) ++position;
      if (position == slots.size()) {
        refuse(fmt::format("{} takes {} argument{}, not {}", spelling, slots.size(),
                           slots.size() == 1 ? "" : "s", arguments.size()));
      }
      bound_.emplace_back(slots[position].names.front(), &argument);
      continue;
    }
    const auto slot = std::ranges::find_if(
        slots, [&](const auto& s) { return std::ranges::count(s.names, argument.name) > 0; });
    if (slot == slots.end()) refuse(fmt::format("{} has no parameter `{}`", spelling, argument.name));
    if (has(argument.name)) refuse(fmt::format("{} got `{}` twice", spelling, argument.name));
    if (!is_free(*slot))
      refuse(fmt::format("{} takes `{}` or `{}`, not both", spelling, *filled_by(*slot), argument.name));
    bound_.emplace_back(argument.name, &argument);
  }
  for (const ParameterSlot& slot : slots) {
    if (!slot.optional && filled_by(slot) == slot.names.end()) {
      refuse(fmt::format("{} needs its `{}`", spelling, slot.names.front()));
    }
  }
}

const Argument* BoundArguments::find(std::string_view name) const {
  const auto found = std::ranges::find_if(bound_, [&](const auto& pair) { return pair.first == name; });
  return found == bound_.end() ? nullptr : found->second;
}

Expr BoundArguments::number(std::string_view name) const {
  const Argument& argument = *find(name);
  if (argument.distribution || argument.family != nullptr) {
    throw Refusal(
        fmt::format("the `{}` of {} must be a number, not a distribution", name, spelling_),
        fmt::format("declare a variable with that distribution, as in `{} ~ ...`, and pass the variable",
                    name));
  }
  const bool only_listed = argument.elements.size() > argument.value.size();
  return only_listed ? stack(argument.elements) : argument.value;
}

Expr BoundArguments::number(std::string_view name, Domain domain) const {
  const Requirement needed = require(name, domain, number(name));
  for (std::size_t row = 0; needed.value.is_constant() && row < needed.holds.size(); ++row) {
    if (needed.holds.value(row) != 1) {
      throw Refusal(fmt::format("the `{}` of {} {}, but it is {}", name, spelling_, needed.wording,
                                show(needed.value.row(row))));
    }
  }
  return needed.value;
}

std::vector<Expr> BoundArguments::elements(std::string_view name) const {
  if (!find(name)->elements.empty()) return find(name)->elements;
  const Expr vector = number(name);
  if (vector.size() == 0) refuse(fmt::format("the `{}` of {} must not be empty", name, spelling_));
  std::vector<Expr> result;
  for (std::size_t i = 0; i < vector.size(); ++i) result.push_back(vector.row(i));
  return result;
}

std::vector<double> BoundArguments::constants(std::string_view name) const {
  std::vector<double> values;
  for (const Expr& element : elements(name)) {
    if (!element.is_constant() || element.size() != 1 || !std::isfinite(element.value())) {
      refuse(fmt::format("the `{}` of {} must be known, finite numbers", name, spelling_));
    }
    values.push_back(element.value());
  }
  return values;
}

std::vector<Distribution> BoundArguments::distributions(std::string_view name) const {
  std::vector<Distribution> result;
  for (const auto& [bound_name, argument] : bound_) {
    if (bound_name != name) continue;
    if (!argument->distribution)
      refuse(fmt::format("{} needs a distribution here, such as Normal(0, 1) or Point(0)", spelling_));
    if (argument->distribution->joint_size() > 0)
      refuse(fmt::format("{} cannot hold a vector distribution", spelling_));
    result.push_back(*argument->distribution);
  }
  return result;
}

void BoundArguments::refuse(const std::string& message) const {
  std::string help;
  for (const std::string& signature : entry_.signatures())
    help += (help.empty() ? "write " : " or ") + signature;
  throw Refusal(message, fmt::format("{}, as in `{}`", help, entry_.example));
}

}  // namespace bayes
