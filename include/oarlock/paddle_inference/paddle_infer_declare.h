// The headers of this folder need only C++11 and each other, since apps name no other folder.
#pragma once

// Oarlock's build defines the first of these names, and its static libraries' targets the second.
#if !defined(_WIN32)
#define PD_INFER_DECL __attribute__((visibility("default")))
#elif defined(OARLOCK_INFERENCE_EXPORTS)
#define PD_INFER_DECL __declspec(dllexport)
#elif defined(OARLOCK_INFERENCE_STATIC)
#define PD_INFER_DECL
#else
#define PD_INFER_DECL __declspec(dllimport)
#endif
