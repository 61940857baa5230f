// bayes._core: the C++ API as it is. The Python files beside it give it Python's manners.

#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include <atomic>
#include <chrono>
#include <utility>

#include "bayes/bayes.h"
#include "runtime/python/records.h"

namespace py = pybind11;

namespace bayes::python {
namespace {

/// Stops the work when a signal's handler or a callback raises, and keeps the exception until it has stopped.
/// Python handles signals only on its main thread, with the GIL, so that thread looks for them now and then.
class ExceptionWatch {
 public:
  explicit ExceptionWatch(unsigned long main_thread) : main_thread_(main_thread) {}

  /// From any thread, without the GIL.
  bool raised() {
    if (!raised_ && on_main_thread() && Clock::now() > next_look_) {
      const py::gil_scoped_acquire gil;
      next_look_ = Clock::now() + kInterval;
      if (PyErr_CheckSignals() != 0) keep(std::make_exception_ptr(py::error_already_set()));
    }
    return raised_;
  }

  template <typename Callback>
  void call(const Callback& callback) {
    try {
      callback();
    } catch (const std::exception&) {
      const py::gil_scoped_acquire gil;
      keep(std::current_exception());
    }
  }

  /// Does the work without the GIL, and then raises what was kept.
  template <typename Work>
  auto without_gil(const Work& work) {
    try {
      auto answer = [&] {
        const py::gil_scoped_release released;
        return work();
      }();
      rethrow();
      return answer;
    } catch (const Error&) {
      rethrow();
      throw;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{20};

  [[nodiscard]] bool on_main_thread() const { return PyThread_get_thread_ident() == main_thread_; }
  /// These two run with the GIL, which guards the exception.
  void keep(const std::exception_ptr& exception) {
    if (!raised_.exchange(true)) exception_ = exception;
  }
  void rethrow() {
    if (raised_.exchange(false)) std::rethrow_exception(std::exchange(exception_, nullptr));
  }

  unsigned long main_thread_;
  Clock::time_point next_look_ = Clock::now() + kInterval;
  std::atomic<bool> raised_ = false;
  std::exception_ptr exception_;
};

/// A part of the API, with the watch that its options report to.
template <typename Part>
struct Watched {
  Part part;
  std::shared_ptr<ExceptionWatch> watch;
};

Watched<Options> watched(Options options, unsigned long main_thread) {
  auto watch = std::make_shared<ExceptionWatch>(main_thread);
  options.cancelled = [watch, asked = std::move(options.cancelled)] {
    bool stop = false;
    if (asked) watch->call([&] { stop = asked(); });
    return stop || watch->raised();
  };
  if (options.progress) {
    options.progress = [watch, tell = std::move(options.progress)](int line, double share) {
      watch->call([&] { tell(line, share); });
    };
  }
  return {std::move(options), watch};
}

using Values = decltype(Frame::Column::values);

/// A buffer of doubles, or a list of booleans or of strings.
Values values_of(py::handle values) {
  if (py::isinstance<py::buffer>(values)) {
    const py::buffer_info buffer = py::reinterpret_borrow<py::buffer>(values).request();
    const auto* first = static_cast<const double*>(buffer.ptr);
    return std::vector<double>(first, first + buffer.size);
  }
  if (py::isinstance<py::bool_>(values[py::int_(0)])) return values.cast<std::vector<bool>>();
  return values.cast<std::vector<std::string>>();
}

Input input_of(py::handle value) {
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (py::isinstance<Formula>(value)) return value.cast<Formula>();
  if (py::isinstance<TableFile>(value)) return value.cast<TableFile>();
  if (!py::isinstance<py::dict>(value))
    return std::visit([](auto column) { return Input(std::move(column)); }, values_of(value));
  auto frame = std::make_shared<Frame>();
  for (const auto& [name, column] : value.cast<py::dict>())
    frame->columns.push_back({name.cast<std::string>(), values_of(column)});
  return frame;
}

Inputs inputs_of(const py::dict& values) {
  Inputs inputs;
  for (const auto& [name, value] : values) inputs.emplace(name.cast<std::string>(), input_of(value));
  return inputs;
}

void bind_options(py::module_& module) {
  using Body = std::function<double(std::vector<double>)>;
  py::class_<Options>(module, "Options")
      .def(py::init<>())
      .def_readwrite("tolerance", &Options::tolerance)
      .def_readwrite("threads", &Options::threads)
      .def_readwrite("read_files", &Options::read_files)
      .def_readwrite("write_files", &Options::write_files)
      .def_readwrite("seconds", &Options::seconds)
      .def_readwrite("memory_bytes", &Options::memory_bytes)
      .def_readwrite("cancelled", &Options::cancelled)
      .def_readwrite("progress", &Options::progress)
      .def("add_function", [](Options& self, const std::string& name, std::size_t arity, const Body& body) {
        self.functions.push_back({name, arity, [body](std::span<const double> x) {
                                    return body({x.begin(), x.end()});
                                  }});
      });
  py::class_<Watched<Options>>(module, "Run").def(py::init(&watched));
  py::class_<Formula>(module, "Formula").def(py::init<std::string>());
  py::class_<TableFile>(module, "TableFile").def(py::init<std::string>());
}

void bind_script(py::module_& module) {
  using Run = const Watched<Options>&;
  py::class_<Script>(module, "Script")
      .def(py::init<std::string, std::string, std::string>())
      .def_static("load", &Script::load)
      .def("source", &Script::source)
      .def("name", &Script::name)
      .def("directory", &Script::directory)
      .def("diagnostics", &Script::diagnostics, py::return_value_policy::copy)
      .def("formatted", &Script::formatted)
      .def("run",
           [](const Script& self, const py::dict& values, Run run) {
             const Inputs inputs = inputs_of(values);
             return run.watch->without_gil([&] { return self.run(inputs, run.part); });
           })
      .def("check",
           [](const Script& self, const py::dict& values, Run run) {
             const Inputs inputs = inputs_of(values);
             return run.watch->without_gil([&] { return self.check(inputs, run.part); });
           })
      .def("run_by", [](const Script& self, const std::string& column, const py::dict& values, Run run) {
        const Inputs inputs = inputs_of(values);
        return run.watch->without_gil([&] {
          std::vector<Result> results;
          self.run_by(column, inputs, run.part, [&](Result result) { results.push_back(std::move(result)); });
          return results;
        });
      });
}

template <auto Question, typename... Arguments>
Number ask(const Watched<Quantity>& self, Arguments... arguments) {
  return self.watch->without_gil([&] { return (self.part.*Question)(arguments...); });
}

void bind_session(py::module_& module) {
  py::class_<Watched<Quantity>>(module, "Quantity", "The posterior distribution of one scalar quantity.")
      .def("pdf", &ask<&Quantity::pdf, double>, py::arg("x"))
      .def("cdf", &ask<&Quantity::cdf, double>, py::arg("x"))
      .def("quantile", &ask<&Quantity::quantile, double>, py::arg("p"))
      .def("mean", &ask<&Quantity::mean>)
      .def("sd", &ask<&Quantity::sd>);
  using Self = Watched<Session>;
  py::class_<Self>(module, "Session")
      .def(py::init([](const Watched<Options>& run, bool interactive) {
        return Self{Session(run.part, interactive ? Session::Mode::Interactive : Session::Mode::Strict),
                    run.watch};
      }))
      .def("run",
           [](Self& self, const std::variant<std::string, Script*>& source, const py::dict& values) {
             const Inputs inputs = inputs_of(values);
             return self.watch->without_gil([&] {
               const auto* text = std::get_if<std::string>(&source);
               return text != nullptr ? self.part.run(*text, inputs)
                                      : self.part.run(*std::get<Script*>(source), inputs);
             });
           })
      .def("quantity",
           [](const Self& self, const std::string& expression) {
             return Watched<Quantity>{self.watch->without_gil([&] { return self.part.quantity(expression); }),
                                      self.watch};
           })
      .def("names", [](const Self& self) { return self.part.names(); })
      .def("source", [](const Self& self) { return self.part.source(); });
}

void translate(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(std::move(thrown));
  } catch (const Error& error) {
    PyErr_SetObject(py::module_::import("bayes._errors").attr("Error").ptr(),
                    py::cast(error.diagnostic()).ptr());
  }
}

}  // namespace
}  // namespace bayes::python

PYBIND11_MODULE(_core, module) {
  using namespace bayes::python;
  module.attr("version") = BAYES_VERSION;
  py::register_local_exception_translator(translate);
  bind_records(module);
  bind_options(module);
  bind_script(module);
  bind_session(module);
}
