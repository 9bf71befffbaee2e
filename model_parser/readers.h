// The readers of each encoding. A program comes back as a well-formed, aligned fb::Program, whose
// meaning is still to be checked. Weights point into the bytes given, and their elements are
// not fetched.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model_parser/base/bytes.h"
#include "oarlock/descriptors.h"
#include "oarlock/limits.h"

namespace oarlock::parser {

// How many times its size a FlatBuffer may be with its shared parts written out.
inline constexpr uint64_t kMaxUnfolding = 16;

// The result borrows `bytes` if they are aligned.
Bytes ReadFlatProgram(ByteSpan bytes);
Bytes ReadNaiveProgram(ByteSpan bytes, const Limits& limits);
Bytes ReadProtoProgram(const Bytes& bytes, const Limits& limits);
Bytes ReadPirProgram(ByteSpan bytes, const Limits& limits);

// What follows the program in an nb1 and in an nb2 file.
std::vector<ParamDesc> ReadFlatWeights(const Bytes& bytes, const Limits& limits);
std::vector<ParamDesc> ReadFramedWeights(const Bytes& bytes, const Limits& limits);

// The list of weights of nb0, and a file that holds one.
std::vector<ParamDesc> ReadNaiveWeights(const Bytes& bytes, const Limits& limits);
ParamDesc ReadNaiveWeight(const Bytes& bytes, const Limits& limits);

// PaddlePaddle's records, which have no names: one for each of `vars`, and matching it.
std::vector<ParamDesc> ReadProtoWeights(const Bytes& bytes, std::span<const VarDesc> vars,
                                        ProgramDesc program, const Limits& limits);

// Checks a weight's shape, and returns the size of its elements together.
size_t WeightSize(std::string_view name, DataType dtype, std::span<const int64_t> shape,
                  const Limits& limits);

// Makes a weight of a .nb file, whose data has a size of its own.
ParamDesc MakeLiteWeight(std::string_view name, int32_t paddle_type, std::vector<int64_t> shape,
                         std::vector<std::vector<int64_t>> lod, const Bytes& data,
                         const Limits& limits);

// Refuses a rank above Limits::max_rank.
void CheckRank(std::string_view name, size_t rank, const Limits& limits);

}  // namespace oarlock::parser
