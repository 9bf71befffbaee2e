#include "lite/delegates/device_survey.h"

#ifdef OARLOCK_HAVE_VULKAN
#include "lite/delegates/vulkan/device/adapter.h"
#endif

namespace oarlock::delegates {

DeviceSurvey SurveyDevices() {
  DeviceSurvey survey;
  try {
    survey.adapters = vulkan::ListAdapters();
#ifdef OARLOCK_HAVE_VULKAN
    survey.chosen = &vulkan::ChooseAdapter(-1) - vulkan::Adapters().data();
#endif
  } catch (const runtime::DeviceFailure& failure) {
    if (survey.adapters.empty()) survey.absence = failure.what();
  }
  return survey;
}

}  // namespace oarlock::delegates
