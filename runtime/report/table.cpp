#include "runtime/report/table.h"

#include <fmt/core.h>

#include <array>
#include "runtime/report/sharpen.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/once.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

std::size_t count_misses(const Section& section) {
  std::size_t misses = 0;
  for (const Row& row : section.rows) {
    misses += std::ranges::count_if(row.cells, [](const Cell& cell) {
      return std::holds_alternative<Number>(cell) && !std::get<Number>(cell).accurate;
    });
  }
  return misses;
}

}  // namespace

Number Cells::location(Estimate x, double spread) {
  note(x);
  if (!std::isfinite(x.value)) return {x.value, 0};
  if (!std::isfinite(x.error)) {
    throw Refusal("a number in this report has no trustworthy error, so it is not shown",
                  "it may lie too far in a tail for this posterior; try a smaller --tolerance");
  }
  const double allowed = tolerance_for(tolerance_, x.dimension) * spread;
  // No tolerance asks for more than rounding leaves.
  const double rounding = (x.dimension == 0 ? 1e-12 : 16 * kEpsilon) * std::abs(x.value);
  return {x.value == 0 ? 0 : x.value, x.error, x.error <= allowed + rounding};
}

Number Cells::absolute(Estimate x) { return location(x, 1); }

Number Cells::value(Estimate x) { return location(x, std::max(1.0, std::abs(x.value))); }

Report tabulate(std::string title, std::vector<std::string> columns, std::optional<double> tolerance,
                std::size_t count, const std::function<void(std::size_t, Section&)>& fill) {
  constexpr std::size_t kMaxNotes = 8;
  std::vector<Section> sections(count, Section{Cells(tolerance)});
  parallel_for(count, [&](std::size_t i) { fill(i, sections[i]); });
  Report report{.kind = {}, .method = "exact", .title = std::move(title), .columns = std::move(columns)};
  std::size_t unshown = 0;
  for (Section& section : sections) {
    if (section.cells.dimension() > 0) report.method = "quadrature";
    std::ranges::move(section.rows, std::back_inserter(report.rows));
    for (std::string& note : section.notes) {
      if (std::ranges::count(report.notes, note) > 0) continue;
      if (report.notes.size() < kMaxNotes) {
        report.notes.push_back(std::move(note));
      } else {
        ++unshown;
      }
    }
  }
  if (unshown > 0) report.notes.push_back(fmt::format("And {} more notes like these.", unshown));
  return report;
}

Report tabulate_targets(std::string title, std::vector<std::string> columns, const Request& request,
                        const std::function<void(const Target&, Section&)>& fill) {
  if (request.targets.empty()) {
    throw Refusal("there is no unobserved variable to report on",
                  "name a target after `of`, or use `report evidence` for the probability of the data");
  }
  return tabulate(std::move(title), std::move(columns), request.posterior.tolerance(), request.targets.size(),
                  [&](std::size_t i, Section& section) { fill(request.targets[i], section); });
}

Report tabulate_sharply(std::string title, std::vector<std::string> columns, const Request& request,
                        const std::function<void(const Posterior&, const Target&, Section&)>& fill,
                        Retry retry) {
  std::array<Once, 2> made;
  std::array<std::optional<Posterior>, 2> sharp;
  return tabulate_targets(
      std::move(title), std::move(columns), request, [&](const Target& target, Section& section) {
        Section again = section;
        fill(request.posterior, target, section);
        const int dimension = section.cells.dimension();
        const bool is_few = !is_sampled(dimension);
        if (dimension == 0 || (!is_few && retry == Retry::UnlessSampled) || count_misses(section) == 0)
          return;
        try {
          made[is_few]([&] { sharp[is_few] = sharper(request.posterior, dimension); });
          fill(sharp[is_few].value(), target, again);
          if (count_misses(again) <= count_misses(section)) section = std::move(again);
        } catch (const Refusal&) {
          // The first answer stands, with the error that it reached.
        }
      });
}

Report tabulate_models(std::string title, std::vector<std::string> columns, const Request& request,
                       const std::function<void(const Rival&, Section&)>& fill) {
  const std::vector<Rival> alone = {{"model", request.posterior}};
  const std::vector<Rival>& models = request.rivals.empty() ? alone : request.rivals;
  return tabulate(std::move(title), std::move(columns), request.posterior.tolerance(), models.size(),
                  [&](std::size_t i, Section& section) { fill(models[i], section); });
}

std::string percent(double level) { return fmt::format("{:.10g}%", 100 * level); }

}  // namespace bayes
