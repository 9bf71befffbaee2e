/* Paddle Inference's C API, on top of Oarlock. Link Oarlock::paddle_inference_c.
 *
 * A function that fails returns NULL, 0 or FALSE, and writes the reason to Oarlock's log, which
 * OARLOCK_LOG=warn shows. A returned handle or struct is the caller's to give to its Destroy. */
#pragma once

#include "pd_common.h"
#include "pd_config.h"
#include "pd_predictor.h"
#include "pd_tensor.h"
#include "pd_types.h"
#include "pd_utils.h"
