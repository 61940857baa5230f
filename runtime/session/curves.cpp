#include "runtime/session/curves.h"

#include <fmt/core.h>

#include <numeric>

#include "runtime/report/table.h"

namespace bayes::session {
namespace {

Cell cell_of(const eval::Array& value) {
  if (!value.is_vector() && value.type == eval::Type::Number) return Number{value.expr.value()};
  std::string text;
  for (std::size_t i = 0; i < value.length(); ++i)
    text += fmt::format("{}{}", i == 0 ? "" : ", ", value.spell(value.expr.value(i)));
  return text;
}

}  // namespace

Report table_of(const RepeatedKind& kind, std::string title, const Points& points, const Outcome& outcome,
                std::optional<double> tolerance) {
  std::vector<std::string> columns;
  for (const Setting& setting : points.settings) columns.push_back("at " + setting.typed);
  for (const std::string_view column : kind.columns) {
    if (!column.empty()) columns.emplace_back(column);
  }
  Report report = tabulate(std::move(title), std::move(columns), tolerance, outcome.curves.size(),
                           [&](std::size_t c, Section& section) {
                             for (std::size_t point = 0; point < outcome.curves[c].points.size(); ++point) {
                               std::vector<Cell> row;
                               for (const Setting& setting : points.settings)
                                 row.push_back(cell_of(setting.at(point)));
                               for (const Estimate& average : outcome.curves[c].points[point])
                                 row.emplace_back(section.cells.value(average));
                               section.add(outcome.curves[c].name, std::move(row));
                             }
                           });
  report.kind = kind.name;
  std::ranges::copy(outcome.notes, std::back_inserter(report.notes));
  return report;
}

Figure figure_of(const RepeatedKind& kind, std::string title, const Points& points, const Outcome& outcome) {
  const Setting& across = *std::ranges::find_if(points.settings, &Setting::varies);
  std::vector<std::size_t> order(points.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t point) { return across.values.expr.value(point); });
  Figure figure;
  figure.title = std::move(title);
  figure.x_label = across.typed;
  figure.y_label = kind.columns[0];
  figure.notes = outcome.notes;
  if (across.values.words) figure.categories = *across.values.words->list();
  for (const Curve& curve : outcome.curves) {
    Figure::Series series{curve.name,
                          across.values.words ? Figure::Series::Shape::Points : Figure::Series::Shape::Curve};
    for (const std::size_t point : order) {
      if (point >= curve.points.size() ||
          !std::isfinite(curve.points[point][0].value + across.values.expr.value(point)))
        continue;
      series.x.push_back(across.values.expr.value(point));
      series.y.push_back(curve.points[point][0].value);
    }
    if (!series.x.empty()) figure.series.push_back(std::move(series));
  }
  if (figure.series.empty())
    throw Refusal("no point of this curve is finite", "use `report` to see the values");
  if (outcome.level > 0) {
    const std::vector<double>& x = figure.series[0].x;
    figure.series.push_back({"nominal level",
                             Figure::Series::Shape::Curve,
                             Figure::Series::Role::Reference,
                             {x.front(), x.back()},
                             {outcome.level, outcome.level}});
  }
  return figure;
}

}  // namespace bayes::session
