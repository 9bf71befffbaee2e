// Paddle-Lite's apps include this to pull passes into the link. Oarlock always has all of its own.
#pragma once

#define USE_MIR_PASS(...)
