#include "tools/cli/print/device_report.h"

namespace oarlock::cli {
namespace {

std::string Float16Of(const vulkan::AdapterSummary& adapter) {
  if (adapter.has_matrix_units) return "matrix units";
  return adapter.has_halves ? "storage" : "no";
}

std::string NoteOn(const vulkan::AdapterSummary& adapter, bool is_default) {
  if (!adapter.lack.empty()) return "cannot be used: " + adapter.lack;
  if (!adapter.is_software) return is_default ? "the default" : "";
  return std::string(is_default ? "the default; " : "") + "a software driver, which is no GPU";
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

void PrintDevices(const delegates::DeviceSurvey& survey, const Console& console) {
  if (survey.adapters.empty()) {
    console.Print("There is no GPU to use: {}.", survey.absence);
    return;
  }
  Table table({">device", "name", "driver", ">memory", "float16", "note"});
  for (size_t index = 0; index < survey.adapters.size(); ++index) {
    const vulkan::AdapterSummary& adapter = survey.adapters[index];
    table.Add(
        {std::to_string(index), adapter.name, adapter.driver, FormatBytes(adapter.memory_bytes),
         Float16Of(adapter), NoteOn(adapter, survey.chosen == index)},
        adapter.lack.empty() ? Style::kPlain : Style::kDim);
  }
  table.Print(console);
}

Json DevicesToJson(const delegates::DeviceSurvey& survey) {
  Json devices = Json::Array();
  for (size_t index = 0; index < survey.adapters.size(); ++index) {
    const vulkan::AdapterSummary& adapter = survey.adapters[index];
    devices.Add(Json::Object({{"index", index},
                              {"name", adapter.name},
                              {"driver", adapter.driver},
                              {"memory_bytes", adapter.memory_bytes},
                              {"is_usable", adapter.lack.empty()},
                              {"is_software", adapter.is_software},
                              {"is_default", survey.chosen == index},
                              {"has_float16", adapter.has_halves},
                              {"has_matrix_units", adapter.has_matrix_units},
                              {"problem", TextOrNull(adapter.lack)}}));
  }
  return Json::Object({{"devices", std::move(devices)}, {"problem", TextOrNull(survey.absence)}});
}

}  // namespace oarlock::cli
