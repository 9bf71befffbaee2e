#include "oarlock/devices.h"

#include "python/src/interpreter.h"
#include "python/src/values.h"

namespace oarlock::python {
namespace {

nb::list Devices() {
  std::vector<Device> devices;
  {
    const WithoutGil unlocked;
    devices = ListDevices();
  }
  nb::list rows;
  for (const Device& device : devices) {
    rows.append(nb::make_tuple(ToText(device.name), device.memory_bytes, device.is_usable,
                               device.is_software, device.is_default, device.has_float16));
  }
  return rows;
}

}  // namespace

void BindDevices(nb::module_& module) { module.def("list_devices", Devices); }

}  // namespace oarlock::python
