#include "oarlock/pictures.h"

#include "lite/api/ports.h"
#include "lite/api/session_access.h"

namespace oarlock {

void SetPictures(Session& session, std::string_view name, std::span<const PictureView> pictures,
                 const Preprocessing& how) {
  SetPictures(session, FindPort(session.model().inputs(), "input", name), pictures, how);
}

void SetPictures(Session& session, size_t index, std::span<const PictureView> pictures,
                 const Preprocessing& how) {
  SessionAccess::SetPictures(session, index, pictures, how);
}

}  // namespace oarlock
