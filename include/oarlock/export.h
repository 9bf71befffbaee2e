#pragma once

// OARLOCK_API marks what a shared build exports, and everything else is hidden. On Windows an app
// needs no mark to call a DLL, so the same headers serve for the static libraries.
// OARLOCK_DELEGATE_API marks what a delegate's own library exports.
#ifdef _WIN32
#ifdef OARLOCK_BUILDING_DLL
#define OARLOCK_API __declspec(dllexport)
#else
#define OARLOCK_API
#endif
#define OARLOCK_DELEGATE_API __declspec(dllexport)
#else
#define OARLOCK_API __attribute__((visibility("default")))
#define OARLOCK_DELEGATE_API OARLOCK_API
#endif

// Marks the C++ functions that make a model or a session. The tag is part of their symbols, and it
// changes whenever a public struct's layout does. So a program that was built with other layouts
// finds no such symbol, and stops before it can misread anything. Microsoft's ABI has no such tags.
#ifdef _MSC_VER
#define OARLOCK_ABI_TAG
#else
#define OARLOCK_ABI_TAG __attribute__((abi_tag("abi2")))
#endif
