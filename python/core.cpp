// The pybind11 extension module of the Python package airsum.

#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <future>

#include "api/airsum.hpp"

namespace {

namespace py = pybind11;

using DoubleVector = std::vector<double>;
using PythonPowerRule =
    std::function<std::pair<DoubleVector, double>(DoubleVector, DoubleVector, double)>;

airsum::Options make_options(std::filesystem::path config,
                             std::map<std::string, std::string> settings,
                             const PythonPowerRule& rule) {
  airsum::Options options{std::move(config), std::move(settings)};
  if (!rule) return options;
  options.rule = [rule](const airsum::Conditions& conditions) {
    auto [amplitudes, divisor] = rule(conditions.gains, conditions.rms, conditions.noise);
    return airsum::Powers{std::move(amplitudes), divisor};
  };
  return options;
}

/// `rows` is two-dimensional and contiguous, in C or Fortran order.
template <class Float>
py::array_t<Float> aggregate(airsum::Link& link, const py::array_t<Float>& rows) {
  const airsum::Rows<Float> view{rows.data(), static_cast<std::size_t>(rows.shape(0)),
                                 static_cast<std::size_t>(rows.shape(1)),
                                 (rows.flags() & py::array::c_style) == 0};
  py::array_t<Float> mean(rows.shape(1));
  const std::span mean_view(mean.mutable_data(), view.length);
  {
    const py::gil_scoped_release gil_release;
    link.aggregate(view, mean_view);
  }
  return mean;
}

std::vector<std::pair<std::string, std::string>> get_warnings(const airsum::Link& link) {
  std::vector<std::pair<std::string, std::string>> warnings;
  for (const auto& [code, message] : link.get_warnings()) warnings.emplace_back(code, message);
  return warnings;
}

/// Runs on a worker thread, so that the calling thread can handle Ctrl-C.
std::filesystem::path run(const airsum::Options& options, const std::filesystem::path& out,
                          bool resume) {
  std::stop_source stop;  // NOLINT(misc-const-correctness)
  std::future output_directory = std::async(
      std::launch::async, [&] { return airsum::run(options, out, resume, stop.get_token()); });
  const auto wait_for_completion = [&] {
    const py::gil_scoped_release gil_release;
    return output_directory.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!wait_for_completion()) {
    if (!stop.stop_requested() && PyErr_CheckSignals() != 0) stop.request_stop();
  }
  if (stop.stop_requested()) throw py::error_already_set();
  return output_directory.get();
}

}  // namespace

PYBIND11_MODULE(_core, core) {
  py::register_exception<airsum::InputError>(core, "InputError", PyExc_ValueError);
  py::register_exception<airsum::RunError>(core, "RunError", PyExc_RuntimeError);
  py::class_<airsum::Options>(core, "Options").def(py::init(&make_options));
  py::class_<airsum::Link>(core, "Link")
      .def(py::init<const airsum::Options&>())
      .def("aggregate", &aggregate<float>, py::arg("rows").noconvert())
      .def("aggregate", &aggregate<double>, py::arg("rows").noconvert())
      .def("get_warnings", &get_warnings, py::call_guard<py::gil_scoped_release>())
      .def("last_round", &airsum::Link::last_round, py::call_guard<py::gil_scoped_release>());
  core.def("run", &run);
  core.def("version", &airsum::version);
}
