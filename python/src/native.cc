// The private half of the Python package.
#include "oarlock/oarlock.h"
#include "python/src/interpreter.h"
#include "python/src/pictures.h"
#include "python/src/values.h"
#include "python/src/warnings.h"

namespace oarlock::python {
namespace {

void TranslateError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object message = ToText(error.what());
    const nb::object type = nb::module_::import_("oarlock._errors")
                                .attr("type_of")(static_cast<int>(error.code()), message);
    PyErr_SetObject(type.ptr(), message.ptr());
  }
}

}  // namespace
}  // namespace oarlock::python

NB_MODULE(_native, module) {
  // A daemon thread keeps its objects to the end, which is no leak.
  nanobind::set_leak_warnings(false);
  oarlock::python::WaitForThreadsAtExit();
  oarlock::python::CollectWarnings();
  nanobind::register_exception_translator(oarlock::python::TranslateError);
  module.def("version", oarlock::Version);
  oarlock::python::BindModel(module);
  oarlock::python::BindSession(module);
  oarlock::python::BindPictures(module);
  oarlock::python::BindAnalysis(module);
  oarlock::python::BindQuantize(module);
  oarlock::python::BindDlpack(module);
  oarlock::python::BindDevices(module);
}
