// Finds where a GPU's NVLinks lead. Only NVML knows that. Its library comes with the driver but its
// header does not, so the functions are looked up by name.
#pragma once

#include <dlfcn.h>

#include <string>

namespace jccl {

// Returns a line for each active link, with the bus id at its far end.
inline std::string nvLinksOf(const char* busId) {
  constexpr unsigned kMaxLinks = 18;
  struct PciInfo {
    char shortBusId[16];
    unsigned domain, bus, device, ids[2];
    char busId[32];
  };
  std::string lines;
  static void* nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  auto call = [](const char* name, auto... arguments) {
    void* function = nvml == nullptr ? nullptr : dlsym(nvml, name);
    return function &&
           reinterpret_cast<int (*)(decltype(arguments)...)>(function)(arguments...) == 0;
  };
  static bool started = call("nvmlInit_v2");
  void* gpu = nullptr;
  if (!started || !call("nvmlDeviceGetHandleByPciBusId_v2", busId, &gpu)) return lines;
  for (unsigned link = 0; link < kMaxLinks; link++) {
    int active = 0;
    PciInfo far{};
    if (call("nvmlDeviceGetNvLinkState", gpu, link, &active) && active &&
        call("nvmlDeviceGetNvLinkRemotePciInfo_v2", gpu, link, &far)) {
      lines += std::string("\n") + far.busId;
    }
  }
  return lines;
}

}  // namespace jccl
