// The headers that nearly every source reads. Parsing them takes most of the time of clang-tidy and
// of an unoptimised build, so those parse them only once. An ordinary build does not use this file,
// and so still notices a missing #include.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "lite/ir/graph.h"
#include "lite/ops/op_context.h"
#include "oarlock/model_file.h"
