#include "lite/api/compat/paddle_inference_c/boundary.h"

#include <span>

#include "lite/api/compat/services.h"

namespace oarlock::compat {
namespace {

char* NewCharacters(const std::string& text) {
  char* copy = new char[text.size() + 1];
  std::copy_n(text.c_str(), text.size() + 1, copy);
  return copy;
}

template <typename Array>
void DestroyArray(Array* array) {
  if (array != nullptr) delete[] array->data;
  delete array;
}

}  // namespace

void Require(bool holds, const char* problem) {
  if (!holds) throw Error(ErrorCode::kInvalidInput, problem);
}

void LogCurrentException() noexcept {
  try {
    try {
      throw;
    } catch (const std::exception& error) {
      Warn(error.what());
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): without memory, not even the log can be written.
  }
}

Text::operator std::string() const {
  Require(characters != nullptr, "a name or a path is null");
  return characters;
}

PD_Cstr* NewText(const std::string& text) {
  auto copy = std::make_unique<PD_Cstr>();
  *copy = {text.size() + 1, NewCharacters(text)};
  return copy.release();
}

PD_OneDimArrayCstr* NewTexts(const std::vector<std::string>& texts) {
  Owned<PD_OneDimArrayCstr> array(NewArray<PD_OneDimArrayCstr>(std::vector<char*>(texts.size())),
                                  PD_OneDimArrayCstrDestroy);
  std::ranges::transform(texts, array->data, NewCharacters);
  return array.release();
}

}  // namespace oarlock::compat

using oarlock::compat::DestroyArray;

void PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array) { DestroyArray(array); }
void PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array) { DestroyArray(array); }
void PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array) { DestroyArray(array); }
void PD_CstrDestroy(PD_Cstr* text) { DestroyArray(text); }

void PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array) {
  if (array == nullptr) return;
  for (const char* text : std::span(array->data, array->size)) delete[] text;
  DestroyArray(array);
}

void PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array) {
  if (array == nullptr) return;
  for (PD_OneDimArraySize* row : std::span(array->data, array->size)) DestroyArray(row);
  DestroyArray(array);
}

void PD_IOInfoDestroy(PD_IOInfo* info) {
  if (info == nullptr) return;
  DestroyArray(info->name);
  DestroyArray(info->shape);
  delete info;
}

void PD_IOInfosDestroy(PD_IOInfos* infos) {
  if (infos == nullptr) return;
  for (PD_IOInfo* info : std::span(infos->io_info, infos->size)) PD_IOInfoDestroy(info);
  delete[] infos->io_info;
  delete infos;
}
