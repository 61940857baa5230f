#pragma once

#include <pybind11/pybind11.h>

namespace bayes::python {

/// Binds the plain structs of a result, read-only and picklable, and the functions that render them.
void bind_records(pybind11::module_& module);

}  // namespace bayes::python
