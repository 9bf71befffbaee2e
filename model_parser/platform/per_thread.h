#pragma once

#ifdef __MINGW32__
#include <cxxabi.h>

extern "C" void* __dso_handle;
#endif

namespace oarlock::platform {

// The calling thread's own T, which lives until the thread ends. Use it in the place of a
// thread_local that has a destructor: MinGW's GCC frees the storage of one before it destroys it.
template <typename T>
T& PerThread() {
#ifdef __MINGW32__
  thread_local T* object = nullptr;
  if (object == nullptr) {
    object = new T();
    abi::__cxa_thread_atexit([](void* own) { delete static_cast<T*>(own); }, object, &__dso_handle);
  }
  return *object;
#else
  thread_local T object;
  return object;
#endif
}

}  // namespace oarlock::platform
