// What the shaders of matrix products share; see ProductParams.

ivec4 layer;
int part;

// `rest` is what the tile's place leaves of the group's index.
void FindLayer(int rest) {
  part = TakeDigit(rest, own.parts);
  layer.w = 0;
  layer.z = TakeDigit(rest, own.layers.z);
  layer.y = TakeDigit(rest, own.layers.y);
  layer.x = rest;
}

ivec3 PositionOf(int row) {
  const int w = TakeDigit(row, own.positions.y);
  const int h = TakeDigit(row, own.positions.x);
  return ivec3(row, h, w);
}

int LeftStart() { return params.operands[0].offset + Dot(layer, own.left_steps); }
int RightStart() { return params.operands[1].offset + Dot(layer, own.right_steps); }

// Makes `sum` the i-th vector for Finish().
void SetResult(int i, int row, int column, vec4 sum) {
  const ivec4 at = own.origin + own.scale * ivec4(PositionOf(row), column) +
                   layer.x * own.result_steps[0] + layer.y * own.result_steps[1] +
                   layer.z * own.result_steps[2];
  const bool is_inside =
      row < own.rows && column < own.columns && all(lessThan(uvec4(at), uvec4(params.dims)));
  values[i] = sum;
  coordinates[i] = is_inside ? at : ivec4(0);
  lane_counts[i] = is_inside ? min(own.columns - column, 4) : 0;
}

void FinishPart() { Finish(part * params.result.outer_strides.x); }
