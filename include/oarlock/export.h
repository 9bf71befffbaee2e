#pragma once

// Marks what a shared build exports. Everything else is hidden.
#define OARLOCK_API __attribute__((visibility("default")))

// Marks the C++ functions that make a model or a session. The tag is part of their symbols, and it
// changes whenever a public struct's layout does. So a program that was built with other layouts
// finds no such symbol, and stops before it can misread anything.
#define OARLOCK_ABI_TAG __attribute__((abi_tag("abi2")))
