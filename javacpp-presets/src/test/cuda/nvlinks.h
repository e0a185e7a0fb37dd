// Part of the stand-in for CUDA: src/main/cuda/card/nvlinks.h for its devices.
#pragma once

#include <string>

namespace jccl {

inline std::string nvLinksOf(const std::string& busId) {
  if (busId == "0000:F0:00.0") return "\n00000000:F1:00.0";
  return busId == "0000:F1:00.0" ? "\n00000000:F0:00.0" : "";
}

}  // namespace jccl
