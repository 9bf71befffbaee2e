// Brings the operands of a tile of kTileRows by kTileColumns results into shared memory, kTileDepth
// terms at a time. Fetch() only starts the loads, so that they overlap the arithmetic on the terms
// before. The includer defines those numbers, kThreads, kGathers, and Stashed with ToStashed().

const int kDepthVectors = kTileDepth / 4;
const int kColumnVectors = kTileColumns / 4;
const int kLeftLoads = (kTileRows * kDepthVectors + kThreads - 1) / kThreads;
const int kRightLoads = (kTileDepth * kColumnVectors + kThreads - 1) / kThreads;
const int kLeftRowStep = kThreads / kDepthVectors;
const int kRightRowStep = kThreads / kColumnVectors;

// The padding spreads the rows over the banks of shared memory.
const int kLeftPitch = kDepthVectors + kPadding;
const int kRightPitch = kColumnVectors + kPadding;
shared Stashed left_tile[kTileRows * kLeftPitch];
shared Stashed right_tile[kTileDepth * kRightPitch];

int first_row;
int first_column;
int depth_start;
int depth_end;

// For each row that this thread loads, the corner of its window, as a pixel and as an index.
ivec2 corners[kLeftLoads];
int corner_indices[kLeftLoads];
Packed left_fetched[kLeftLoads];
Packed right_fetched[kRightLoads];

int Thread() { return int(gl_LocalInvocationIndex); }

void FindTile() {
  int rest = GroupIndex();
  first_row = kTileRows * TakeDigit(rest, DivideUp(own.rows, kTileRows));
  first_column = kTileColumns * TakeDigit(rest, DivideUp(own.columns, kTileColumns));
  FindLayer(rest);
  depth_start = part * own.part_depth;
  depth_end = min(depth_start + own.part_depth, own.depth);
  [[unroll]] for (int i = 0; i < kLeftLoads; ++i) {
    // The rows past the end repeat the last one, and their results are dropped.
    const int row = first_row + Thread() / kDepthVectors + i * kLeftRowStep;
    const ivec3 position = PositionOf(min(row, own.rows - 1));
    corners[i] = position.yz * own.window.stride - own.window.padding;
    corner_indices[i] = LeftStart() + Dot(ivec4(position.x, corners[i], 0), params.operands[0].strides);
  }
}

// How far a term lies from a window's corner, as a pixel (x and y) and as an index (z).
ivec3 OffsetOf(int term) {
  const ivec4 strides = params.operands[0].strides;
  if (own.channels == own.depth) return ivec3(0, 0, term * strides.w);
  const int channel = TakeDigit(term, own.channels);
  const int column = TakeDigit(term, own.window.kernel.y);
  const ivec2 move = ivec2(term, column) * own.window.dilation;
  return ivec3(move, Dot(ivec4(0, move, channel), strides));
}

bool IsInImage(ivec2 pixel) { return all(lessThan(uvec2(pixel), uvec2(own.window.source_size))); }

void Fetch(int first_term) {
  const int term = first_term + 4 * (Thread() % kDepthVectors);
  if (kGathers) {
    vec4 gathered[kLeftLoads];
    [[unroll]] for (int lane = 0; lane < 4; ++lane) {
      const ivec3 offset = OffsetOf(term + lane);
      [[unroll]] for (int i = 0; i < kLeftLoads; ++i) {
        gathered[i][lane] = 0;
        if (term + lane < depth_end && IsInImage(corners[i] + offset.xy)) {
          gathered[i][lane] = LoadOne(0, corner_indices[i] + offset.z);
        }
      }
    }
    [[unroll]] for (int i = 0; i < kLeftLoads; ++i) left_fetched[i] = Pack(gathered[i]);
  } else {
    const ivec3 offset = OffsetOf(term);
    [[unroll]] for (int i = 0; i < kLeftLoads; ++i) {
      left_fetched[i] = Packed(0);
      if (term < depth_end && IsInImage(corners[i] + offset.xy)) {
        left_fetched[i] = LoadPacked(0, corner_indices[i] + offset.z);
      }
    }
  }
  const int column = first_column + 4 * (Thread() % kColumnVectors);
  [[unroll]] for (int i = 0; i < kRightLoads; ++i) {
    const int row = first_term + Thread() / kColumnVectors + i * kRightRowStep;
    right_fetched[i] = Packed(0);
    if (row < depth_end && column < own.columns) {
      right_fetched[i] = LoadPacked(1, RightStart() + row * params.operands[1].strides.z + column);
    }
  }
}

// Waits until the group is done with the tiles, and replaces them with what was fetched.
void Stash() {
  barrier();
  [[unroll]] for (int i = 0; i < kLeftLoads; ++i) {
    const int row = Thread() / kDepthVectors + i * kLeftRowStep;
    if (kTileRows % kLeftRowStep == 0 || row < kTileRows) {
      left_tile[row * kLeftPitch + Thread() % kDepthVectors] = ToStashed(left_fetched[i]);
    }
  }
  [[unroll]] for (int i = 0; i < kRightLoads; ++i) {
    const int row = Thread() / kColumnVectors + i * kRightRowStep;
    if (kTileDepth % kRightRowStep == 0 || row < kTileDepth) {
      right_tile[row * kRightPitch + Thread() % kColumnVectors] = ToStashed(right_fetched[i]);
    }
  }
  barrier();
}
