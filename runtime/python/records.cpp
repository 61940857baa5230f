#include "runtime/python/records.h"

#include <pybind11/stl.h>

#include "bayes/render.h"

namespace py = pybind11;

namespace bayes::python {
namespace {

template <typename Record, typename Value>
struct Field {
  const char* name;
  Value Record::*member;
};

template <typename Record, typename Value>
Field<Record, Value> field(const char* name, Value Record::*member) {
  return {name, member};
}

template <typename Record, typename... Values>
py::class_<Record> record(py::module_& module, const char* name, Field<Record, Values>... fields) {
  py::class_<Record> bound(module, name);
  (bound.def_readonly(fields.name, fields.member), ...);
  const auto save = [=](const Record& self) { return py::make_tuple(self.*fields.member...); };
  const auto restore = [=](const py::tuple& state) {
    Record self;
    std::size_t i = 0;
    ((self.*fields.member = state[i++].template cast<Values>()), ...);
    return self;
  };
  return bound.def(py::pickle(save, restore));
}

void bind_reports(py::module_& module) {
  record(module, "Number", field("value", &Number::value), field("error", &Number::error),
         field("accurate", &Number::accurate))
      .def("__float__", [](const Number& self) { return self.value; })
      .def("__repr__", [](const Number& self) { return to_text(self); });
  record(module, "Row", field("name", &Row::name), field("cells", &Row::cells));
  record(module, "Report", field("kind", &Report::kind), field("line", &Report::line),
         field("method", &Report::method), field("title", &Report::title), field("columns", &Report::columns),
         field("rows", &Report::rows), field("notes", &Report::notes))
      .def("accurate", &Report::accurate)
      .def("to_text", [](const Report& self) { return to_text(self); })
      .def("to_html", [](const Report& self) { return to_html(self); });
}

void bind_figures(py::module_& module) {
  using Series = Figure::Series;
  using ForestRow = Figure::ForestRow;
  using Grid = Figure::Grid;
  py::enum_<Series::Shape>(module, "Shape")
      .value("CURVE", Series::Shape::Curve)
      .value("BARS", Series::Shape::Bars)
      .value("POINTS", Series::Shape::Points);
  py::enum_<Series::Role>(module, "Role")
      .value("MAIN", Series::Role::Main)
      .value("REFERENCE", Series::Role::Reference)
      .value("DATA", Series::Role::Data);
  record(module, "Interval", field("lower", &Figure::Interval::lower),
         field("upper", &Figure::Interval::upper));
  record(module, "Series", field("label", &Series::label), field("shape", &Series::shape),
         field("role", &Series::role), field("x", &Series::x), field("y", &Series::y),
         field("bar_width", &Series::bar_width), field("shaded", &Series::shaded),
         field("shaded_label", &Series::shaded_label));
  record(module, "ForestRow", field("name", &ForestRow::name), field("median", &ForestRow::median),
         field("inner", &ForestRow::inner), field("outer", &ForestRow::outer));
  record(module, "Grid", field("x", &Grid::x), field("y", &Grid::y), field("density", &Grid::density));
  record(module, "Figure", field("line", &Figure::line), field("title", &Figure::title),
         field("x_label", &Figure::x_label), field("y_label", &Figure::y_label),
         field("categories", &Figure::categories), field("series", &Figure::series),
         field("forest", &Figure::forest), field("grid", &Figure::grid), field("notes", &Figure::notes),
         field("file", &Figure::file))
      .def("to_svg", &to_svg)
      .def("_repr_svg_", &to_svg)
      .def("__repr__", [](const Figure& self) { return to_text(self); });
}

}  // namespace

void bind_records(py::module_& module) {
  bind_reports(module);
  bind_figures(module);
  py::enum_<Severity>(module, "Severity").value("ERROR", Severity::Error).value("WARNING", Severity::Warning);
  record(module, "Diagnostic", field("severity", &Diagnostic::severity),
         field("message", &Diagnostic::message), field("help", &Diagnostic::help),
         field("file", &Diagnostic::file), field("line", &Diagnostic::line),
         field("column", &Diagnostic::column), field("source_line", &Diagnostic::source_line),
         field("span_begin", &Diagnostic::span_begin), field("span_end", &Diagnostic::span_end),
         field("interrupted", &Diagnostic::interrupted))
      .def("__repr__", [](const Diagnostic& self) {
        const std::string text = to_text(self);
        return text.substr(0, text.size() - 1);
      });
  record(module, "Result", field("outputs", &Result::outputs), field("diagnostics", &Result::diagnostics),
         field("group", &Result::group))
      .def("ok", &Result::ok)
      .def("accurate", &Result::accurate)
      .def("to_html", [](const Result& self) { return to_html(self); })
      .def("to_json", &to_json)
      .def("to_csv", &to_csv);
}

}  // namespace bayes::python
