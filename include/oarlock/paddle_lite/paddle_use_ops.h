// Paddle-Lite's apps include this to pull ops into the link. Oarlock always has all of its own.
#pragma once

#define USE_LITE_OP(...)
