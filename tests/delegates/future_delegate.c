#include "oarlock/delegate.h"

const oarlock_delegate* oarlock_get_delegate(void) {
  static const oarlock_delegate kDelegate = {.version = OARLOCK_DELEGATE_VERSION + 1};
  return &kDelegate;
}
