#include "stdlib/distributions/distribution.h"

#include <bit>

#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"
#include "stdlib/distributions/sliver.h"

namespace bayes {

bool Distribution::is(std::string_view family_name) const { return family->name() == family_name; }

std::size_t Distribution::size() const {
  std::size_t rows = 1;
  for_each_arg([&](const Expr& arg) { rows = arg.size() == 1 ? rows : arg.size(); });
  return rows;
}

bool Distribution::is_constant() const {
  return std::ranges::all_of(args, &Expr::is_constant) &&
         std::ranges::all_of(parts, &Distribution::is_constant);
}

std::uint64_t Distribution::hash() const {
  std::uint64_t result = std::hash<std::string_view>{}(family->name());
  const auto mix = [&](std::uint64_t x) { result = std::rotl((result ^ x) * 0x9e3779b97f4a7c15U, 29); };
  for (const Expr& arg : args) mix(arg.hash());
  for (const Distribution& part : parts) mix(part.hash());
  mix(std::bit_cast<std::uintptr_t>(payload.get()));
  return result;
}

Distribution Distribution::map(const std::function<Expr(const Expr&)>& f) const {
  Distribution result{family, {}, {}, payload};
  result.args.reserve(args.size());
  for (const Expr& arg : args) result.args.push_back(f(arg));
  for (const Distribution& part : parts) result.parts.push_back(part.map(f));
  return result;
}

void Distribution::for_each_arg(const std::function<void(const Expr&)>& f) const {
  for (const Expr& arg : args) f(arg);
  for (const Distribution& part : parts) part.for_each_arg(f);
}

bool Distribution::discrete() const { return family->discrete(*this); }
bool Distribution::has_atoms() const { return family->has_atoms(*this); }
Support Distribution::support() const { return family->support(*this); }
Bounds Distribution::bounds() const {
  Bounds range = family->bounds(*this);
  range.has_atoms = !range.integer && has_atoms();
  return range;
}

Expr Distribution::log_pdf(const Expr& x) const { return family->log_pdf(*this, x); }
Expr Distribution::quantile(const Expr& p) const { return family->quantile(*this, p); }
std::optional<Expr> Distribution::mean() const { return family->mean(*this); }
std::optional<Expr> Distribution::variance() const { return family->variance(*this); }
std::size_t Distribution::joint_size() const { return family->joint_size(*this); }
Expr Distribution::joint_log_pdf(std::span<const Expr> x) const { return family->joint_log_pdf(*this, x); }
std::string Distribution::describe() const { return family->describe(*this); }

std::vector<Requirement> Distribution::requirements() const {
  std::vector<Requirement> all;
  for (const Distribution& part : parts) std::ranges::move(part.requirements(), std::back_inserter(all));
  std::ranges::move(family->requirements(*this), std::back_inserter(all));
  return all;
}

Expr Distribution::log_cdf(const Expr& x) const {
  if (always(x, kInf)) return 0.0;
  return always(x, -kInf) ? Expr(-kInf) : family->log_cdf(*this, x);
}

Expr Distribution::log_sf(const Expr& x) const {
  if (always(x, -kInf)) return 0.0;
  return always(x, kInf) ? Expr(-kInf) : family->log_sf(*this, x);
}

Expr Distribution::log_between(const Expr& lower, const Expr& upper) const {
  if (always(lower, -kInf)) return log_cdf(upper);
  if (always(upper, kInf)) return log_sf(lower);
  const Expr by_tails = family->log_between(*this, lower, upper);
  return is_sliver(lower, upper) && !has_atoms() ? log_sliver(*this, lower, upper, by_tails) : by_tails;
}

Expr Distribution::log_outside(const Expr& lower, const Expr& upper) const {
  return log_add_exp(log_cdf(lower), log_sf(upper));
}

}  // namespace bayes
