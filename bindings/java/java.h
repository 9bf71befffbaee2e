// Calls into the JVM, with its failures as C++ exceptions, and the way back.
#pragma once

#include <jni.h>

#include <cstdint>
#include <exception>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "oarlock/error.h"

namespace oarlock::java {

// The JVM has an exception waiting, and may not be called until the native method has returned.
struct Pending {};

class Jvm {
 public:
  explicit Jvm(JNIEnv* env) : env_(env) {}
  JNIEnv* operator->() const { return env_; }

  // Every call that can fail goes through one of these two.
  void Check() const {
    if (env_->ExceptionCheck()) throw Pending();
  }
  template <typename T>
  T Checked(T result) const {
    Check();
    return result;
  }

  // What the field `name` points to, which may be nothing.
  template <typename T>
  T* Pointer(jobject object, const char* name) const {
    jfieldID field = Checked(env_->GetFieldID(env_->GetObjectClass(object), name, "J"));
    return FromHandle<T>(env_->GetLongField(object, field));
  }
  template <typename T>
  static T* FromHandle(jlong handle) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<T*>(static_cast<intptr_t>(handle));
  }
  static jlong ToHandle(const void* pointer) { return reinterpret_cast<intptr_t>(pointer); }

  // These call a method that takes no arguments.
  jint GetInt(jobject object, const char* name) const {
    return Checked(env_->CallIntMethod(object, Method(object, name, "()I")));
  }
  jobject GetObject(jobject object, const char* name, const char* signature) const {
    return Checked(env_->CallObjectMethod(object, Method(object, name, signature)));
  }
  jstring GetString(jobject object, const char* name) const {
    return static_cast<jstring>(GetObject(object, name, "()Ljava/lang/String;"));
  }

  // JNI's own conversions use a modified UTF-8, which spoils some names of files. Null is empty.
  std::string ToUtf8(jstring text) const {
    if (text == nullptr) return {};
    jmethodID get_bytes = Method(text, "getBytes", "(Ljava/lang/String;)[B");
    auto* array = static_cast<jbyteArray>(Checked(env_->CallObjectMethod(text, get_bytes, Utf8())));
    const jsize size = env_->GetArrayLength(array);
    std::string bytes(size, '\0');
    env_->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(bytes.data()));
    return Checked(std::move(bytes));
  }
  jstring FromUtf8(std::string_view text) const {
    const auto size = static_cast<jsize>(text.size());
    jbyteArray array = Checked(env_->NewByteArray(size));
    env_->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(text.data()));
    Check();
    return static_cast<jstring>(New("java/lang/String", "([BLjava/lang/String;)V", array, Utf8()));
  }

  // Makes the Java exception that the native method ends with.
  void Throw(const char* type, const char* message) const noexcept {
    try {
      env_->Throw(static_cast<jthrowable>(New(type, "(Ljava/lang/String;)V", FromUtf8(message))));
    } catch (const Pending&) {  // NOLINT(bugprone-empty-catch): that one takes its place.
    }
  }

 private:
  jmethodID Method(jobject object, const char* name, const char* signature) const {
    jclass type = env_->GetObjectClass(object);
    jmethodID method = Checked(env_->GetMethodID(type, name, signature));
    env_->DeleteLocalRef(type);
    return method;
  }
  template <typename... Arguments>
  jobject New(const char* name, const char* signature, Arguments... arguments) const {
    jclass type = Checked(env_->FindClass(name));
    jmethodID constructor = Checked(env_->GetMethodID(type, "<init>", signature));
    return Checked(env_->NewObject(type, constructor, arguments...));
  }
  jstring Utf8() const { return Checked(env_->NewStringUTF("UTF-8")); }

  JNIEnv* env_;
};

// The body of a native method. If `work` throws, so does the method.
template <typename Work>
auto Guard(JNIEnv* env, const Work& work) noexcept -> std::invoke_result_t<Work, const Jvm&> {
  const Jvm jvm(env);
  try {
    return work(jvm);
  } catch (const Pending&) {  // NOLINT(bugprone-empty-catch): the JVM throws it.
  } catch (const Error& error) {
    jvm.Throw(error.code() == ErrorCode::kInvalidInput ? "java/lang/IllegalArgumentException"
                                                       : "java/lang/RuntimeException",
              error.what());
  } catch (const std::bad_alloc&) {
    jvm.Throw("java/lang/OutOfMemoryError", "Oarlock has run out of native memory");
  } catch (const std::exception& error) {
    jvm.Throw("java/lang/RuntimeException", error.what());
  }
  return {};
}

}  // namespace oarlock::java
