#include <fmt/core.h>

#include "runtime/marginal/atom_width.h"
#include "runtime/report/portrait.h"
#include "runtime/report/registry.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kMaxRows = 1e4;

/// A long run of integers loses its faintest tails, and a very long one all but its first rows.
std::vector<Atom> values_to_list(const Marginal& marginal) {
  constexpr double kTail = 1e-6;
  constexpr double kNearby = 20;
  if (std::vector<Atom> atoms = marginal.atoms(); !atoms.empty()) return atoms;
  const Bounds support = marginal.support();
  double first = support.lower;
  double last = support.upper;
  if (last - first >= kMaxRows) {
    first = marginal.quantile(kTail).value;
    if (first - support.lower <= kNearby) first = support.lower;
    last = std::min(marginal.quantile(1 - kTail).value, first + kMaxRows - 1);
  }
  if (!(std::max(-first, last) < 0x1p53))
    throw Refusal("this quantity's values are too large to list one by one");
  std::vector<Atom> atoms;
  for (double k = first; k <= last; ++k) atoms.push_back({k, marginal.probability(k)});
  return atoms;
}

/// A point below the first value, and above any that is left out.
double before(std::span<const Atom> atoms) {
  const double gap = atoms.size() > 1 ? atoms[1].value - atoms[0].value : 0;
  return below_atom(atoms[0].value - 1e-6 * gap);
}

void add_values(const Request& request, const Target& target, Section& section) {
  const MarginalPtr marginal = Portrait(request.posterior, target).marginal();
  const std::vector<Atom> atoms = marginal->has_density() ? marginal->atoms() : values_to_list(*marginal);
  if (atoms.empty()) {
    throw Refusal(
        fmt::format("{} is continuous, so no single value has any probability", target.name),
        fmt::format("name a discrete target after `of`, or use `report summary of {0}` or pdf({0}, value)",
                    target.name));
  }
  const std::string prefix = request.targets.size() > 1 ? target.name + " = " : "";
  Estimate rest{1};
  for (const auto& [value, probability] : atoms) {
    const std::string name = target.label ? target.label(value) : fmt::format("{:.15g}", value + 0);
    section.add(prefix + name, {section.cells.absolute(probability)});
    rest = rest - probability;
  }
  if (!marginal->has_density()) {
    const Bounds support = marginal->support();
    if (support.lower >= atoms.front().value && support.upper <= atoms.back().value) return;
    rest = marginal->tails(before(atoms)).lower + marginal->tails(atoms.back().value).upper;
  }
  section.add(prefix + "rest", {section.cells.absolute(rest)});
}

Report report_pmf(const Request& request) {
  return tabulate_targets(
      request.targets.size() == 1 ? "Probabilities of " + request.targets[0].name : "Probabilities",
      {"probability"}, request,
      [&](const Target& target, Section& section) { add_values(request, target, section); });
}

}  // namespace

extern constinit const ReportKind kPmfReport{
    .name = "pmf",
    .targets = ReportKind::Targets::Unknowns,
    .signature = "report pmf [of TARGET, ...]",
    .summary =
        "The probability of each value of a discrete quantity. A last row, rest, holds the values not "
        "listed.",
    .formula = "P(k = value | data)",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report pmf of new(x)",
    .run = report_pmf};

}  // namespace bayes
