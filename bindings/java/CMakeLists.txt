# Paddle-Lite's Java API: PaddlePredictor.jar, and the library paddle_lite_jni that it loads.
if(NOT BUILD_SHARED_LIBS)
  message(FATAL_ERROR "Java loads a shared library, so OARLOCK_BUILD_JAVA needs BUILD_SHARED_LIBS")
endif()

find_package(Java 9 REQUIRED COMPONENTS Development)
include(UseJava)
# Android takes the classes of Java 8.
set(CMAKE_JAVA_COMPILE_FLAGS --release 8 -encoding UTF-8)
file(GLOB_RECURSE classes CONFIGURE_DEPENDS src/*.java)
add_jar(oarlock_jar ${classes} OUTPUT_NAME PaddlePredictor OUTPUT_DIR ${PROJECT_BINARY_DIR}/lib)

oarlock_layer(oarlock_java_api oarlock_paddle_api)
# The NDK has jni.h among its own headers. FindJNI would miss many a JDK, and want its libraries.
if(NOT ANDROID)
  file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
  cmake_path(GET javac PARENT_PATH jdk_programs)
  find_path(OARLOCK_JNI_INCLUDE_DIR jni.h HINTS ${jdk_programs}/../include ENV JAVA_HOME
    PATH_SUFFIXES include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  find_path(OARLOCK_JNI_MD_INCLUDE_DIR jni_md.h HINTS ${OARLOCK_JNI_INCLUDE_DIR}
    PATH_SUFFIXES linux darwin win32 NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  target_include_directories(oarlock_java_api SYSTEM PRIVATE
    ${OARLOCK_JNI_INCLUDE_DIR} ${OARLOCK_JNI_MD_INCLUDE_DIR})
endif()

# It holds all of Oarlock, so that this one file can take the place of Paddle-Lite's.
oarlock_walk(oarlock_java_api layers dependencies)
oarlock_library(paddle_lite_jni paddle_lite_jni
  LAYERS ${layers} LINK ${dependencies} EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_property(TARGET paddle_lite_jni PROPERTY VERSION)
set_property(TARGET paddle_lite_jni PROPERTY SOVERSION)
if(WIN32)
  set_property(TARGET paddle_lite_jni PROPERTY PREFIX "")
endif()
add_custom_target(oarlock_java DEPENDS oarlock_jar paddle_lite_jni)

if(OARLOCK_INSTALL)
  install(TARGETS paddle_lite_jni)
  install_jar(oarlock_jar DESTINATION ${CMAKE_INSTALL_DATADIR}/java)
endif()
