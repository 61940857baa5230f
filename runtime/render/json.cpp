#include <cmath>
#include <nlohmann/json.hpp>

#include "bayes/render.h"
#include "runtime/render/cells.h"

namespace bayes {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(double value) {
  if (!std::isfinite(value)) return render::exact_text(value);
  if (std::abs(value) < 1e15 && value == std::floor(value)) return static_cast<std::int64_t>(value);
  return value;
}

Json json_of(const Row& row, const std::vector<std::string>& columns) {
  Json json = Json::object();
  Json errors = Json::object();
  json["name"] = row.name;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    Json& cell = json[columns[c]];
    if (const auto* text = std::get_if<std::string>(&row.cells[c])) cell = *text;
    if (const auto* truth = std::get_if<bool>(&row.cells[c])) cell = *truth;
    if (const auto* number = std::get_if<Number>(&row.cells[c])) {
      cell = json_of(number->value);
      errors[columns[c]] = json_of(number->error);
      if (!number->accurate) json["inaccurate"].push_back(columns[c]);
    }
  }
  json["error"] = std::move(errors);
  return json;
}

Json json_of(const Report& report) {
  Json json = {{"kind", report.kind}, {"line", report.line}, {"method", report.method}};
  Json& rows = json["rows"] = Json::array();
  for (const Row& row : report.rows) rows.push_back(json_of(row, report.columns));
  if (!report.notes.empty()) json["notes"] = report.notes;
  return json;
}

Json json_of(const Figure::Interval& interval) { return Json::array({interval.lower, interval.upper}); }

Json json_of(const Figure& figure) {
  Json json = {{"line", figure.line},
               {"title", figure.title},
               {"x_label", figure.x_label},
               {"y_label", figure.y_label}};
  for (const Figure::Series& series : figure.series) {
    Json entry = {{"label", series.label}, {"x", series.x}, {"y", series.y}};
    for (const Figure::Interval& piece : series.shaded) entry["shaded"].push_back(json_of(piece));
    json["series"].push_back(std::move(entry));
  }
  for (const Figure::ForestRow& row : figure.forest) {
    json["forest"].push_back({{"name", row.name},
                              {"median", row.median},
                              {"inner", json_of(row.inner)},
                              {"outer", json_of(row.outer)}});
  }
  if (figure.grid)
    json["grid"] = {{"x", figure.grid->x}, {"y", figure.grid->y}, {"density", figure.grid->density}};
  if (!figure.categories.empty()) json["categories"] = figure.categories;
  if (!figure.notes.empty()) json["notes"] = figure.notes;
  if (!figure.file.empty()) json["file"] = figure.file;
  return json;
}

Json json_of(const Diagnostic& diagnostic) {
  return {{"severity", diagnostic.severity == Severity::Error ? "error" : "warning"},
          {"message", diagnostic.message},
          {"line", diagnostic.line},
          {"column", diagnostic.column},
          {"help", diagnostic.help},
          {"file", diagnostic.file}};
}

/// One element of an array, on a line of its own.
std::string element(Json json, const Result& result, bool first) {
  if (result.group) json["group"] = *result.group;
  return (first ? "\n  " : ",\n  ") + json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string JsonWriter::open() { return std::exchange(opened_, true) ? "" : "{\"reports\": ["; }

std::string JsonWriter::add(const Result& result) {
  std::string text = open();
  for (const Output& output : result.outputs) {
    if (const auto* report = std::get_if<Report>(&output)) {
      text += element(json_of(*report), result, reports_++ == 0);
    } else {
      plots_ += element(json_of(std::get<Figure>(output)), result, plots_.empty());
    }
  }
  for (const Diagnostic& diagnostic : result.diagnostics) {
    diagnostics_ += element(json_of(diagnostic), result, diagnostics_.empty());
  }
  return text;
}

std::string JsonWriter::finish() {
  const std::string plots = plots_.empty() ? "" : " \"plots\": [" + plots_ + "],\n";
  return open() + "],\n" + plots + " \"diagnostics\": [" + diagnostics_ + "]}\n";
}

std::string to_json(const Result& result) {
  JsonWriter writer;
  const std::string start = writer.add(result);
  return start + writer.finish();
}

}  // namespace bayes
