// How the versions of NCCL's network plugin ABI differ from version 6, which net_plugin_v6.h
// declares, and how to call a function of any of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace jccl {

struct PluginAbi {
  int version;
  // `connect` and `accept` end in a handle by which a GPU could drive the connection.
  bool hasDeviceHandles;
  // This counts the added properties, `regIsGlobal` and `forceFlush`, which shift all later ones.
  int propertiesBeforeSpeed;
  // This counts the added functions, `iallgather` and `ireducescatter`, which shift all later ones.
  int slotsAfterAllReduce;
  // The network's `init` takes a profiler's callback, and `isend` and `irecv` its handles.
  bool hasProfiler;
  // `connect` takes the traffic class after the device.
  bool hasConfigInConnect;
  // `init` makes a context, which `listen` and the network's `connect` take first. The network's
  // `init` takes the traffic class.
  bool hasContext;
};

inline constexpr PluginAbi kPluginAbis[] = {
    {6, false, 0, 0, false, false, false},  //
    {7, true, 0, 0, false, false, false},   //
    {8, true, 1, 2, false, false, false},   //
    {9, true, 2, 2, false, false, false},   //
    {10, true, 2, 2, true, true, false},    //
    {11, true, 2, 2, true, false, true},    //
    {12, true, 2, 2, true, false, true},
};

// Sizes grew from `int` to `size_t` in versions 8 and 9, and need no column above: on a 64-bit
// little-endian machine, a function reads either type from one word, by value or through a pointer.
static_assert(sizeof(void*) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

// The arguments of one call. All are integers or pointers, which the calling conventions of x86-64
// and AArch64 pass in a word each. A function ignores the words after its own.
class PluginArguments {
 public:
  template <typename... T>
  PluginArguments& with(T... values) {
    ((words[count++] = (intptr_t)values), ...);
    return *this;
  }

  template <typename... T>
  PluginArguments& withIf(bool condition, T... values) {
    return condition ? with(values...) : *this;
  }

  int passTo(void* function) const {
    using W = intptr_t;
    const auto& w = words;
    return ((int (*)(W, W, W, W, W, W, W, W, W))function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6],
                                                          w[7], w[8]);
  }

 private:
  std::array<intptr_t, 9> words{};
  size_t count = 0;
};

}  // namespace jccl
