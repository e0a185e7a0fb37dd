// All that JCCL asks of an accelerator. A backend is a shared library that exports jcclBackend();
// src/main/cuda is the one for CUDA. Every method is thread-safe, leaves the calling thread's
// device as it was, and returns a failure as minus the backend's error code.
#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace jccl {

class DeviceRuntime {
 public:
  enum Attribute { kCapability, kResidentBlocks, kMemoryBytes, kStackBytes };

  // Freeing private memory waits for no kernel. Other processes, GPUs and NICs can reach shareable
  // memory. Pinned memory is the host's, has the same address in a kernel, and is never released.
  enum Memory { kPrivate, kShareable, kPinned };

  // What ownerOf returns in place of a device.
  enum Owner { kHost = 1 << 20, kUnknown, kOverrun };

  // How well one device reaches another's memory.
  enum Reach { kNone, kBus, kNvLink };

  static constexpr int kHandleWords = 8;

  // Null if the library does not load, and then loadError says why.
  static DeviceRuntime* load(const char* path) {
    void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void* entry = library == nullptr ? nullptr : dlsym(library, "jcclBackend");
    return entry == nullptr ? nullptr : reinterpret_cast<DeviceRuntime* (*)()>(entry)();
  }
  static const char* loadError() { return dlerror(); }

  virtual const char* errorText(int code) = 0;
  virtual int deviceCount() = 0;
  // Lines: its name, its UUID, its bus id, then the bus id at the far end of each NVLink.
  virtual const char* describe(int device) = 0;
  virtual int64_t attribute(int device, int which) = 0;
  // Loads the kernel, which must not happen while another waits for it. Returns its stack's bytes.
  virtual int64_t loadKernel(int device) = 0;
  virtual int setStackBytes(int device, int64_t bytes) = 0;

  // On a device, the memory is zeroed.
  virtual int64_t reserve(int device, int memory, int64_t bytes) = 0;
  virtual int release(int device, int memory, int64_t address) = 0;
  virtual int ownerOf(int device, int64_t address, int64_t bytes) = 0;
  // Where the allocation around an address begins.
  virtual int64_t startOf(int device, int64_t address) = 0;
  virtual int copy(int device, int64_t stream, int64_t target, int64_t source, int64_t bytes) = 0;
  virtual int exportMemory(int device, int64_t address, int64_t* handle) = 0;
  virtual int64_t importMemory(int device, const int64_t* handle) = 0;
  virtual int closeImport(int device, int64_t address) = 0;
  virtual int dmaBuf(int device, int64_t address, int64_t bytes) = 0;
  virtual int reach(int device, int peer) = 0;
  virtual int enablePeer(int device, int peer) = 0;

  // The calling thread's own stream, which waits for no other.
  virtual int64_t threadStream(int device) = 0;
  virtual int isIdle(int device, int64_t stream) = 0;
  virtual int synchronize(int device, int64_t stream) = 0;
  virtual int64_t newEvent(int device) = 0;
  virtual int record(int device, int64_t event, int64_t stream) = 0;
  virtual int waitFor(int device, int64_t event, int64_t stream) = 0;
  virtual int hasHappened(int device, int64_t event) = 0;
  virtual int destroyEvent(int device, int64_t event) = 0;

  // Runs the interpreter. The words are a Launch of program.h.
  virtual int launch(int device, int64_t stream, int blocks, int threads, const int64_t* words) = 0;

  virtual int isCapturing(int device, int64_t stream) = 0;
  // A watch tells when the graph that a stream is capturing, and all made from it, are gone.
  virtual int64_t watchGraph(int device, int64_t stream) = 0;
  virtual bool isGraphGone(int64_t watch) = 0;
  virtual void endWatch(int64_t watch) = 0;
  virtual int beginCapture(int device, int64_t stream) = 0;
  virtual int64_t endCapture(int device, int64_t stream) = 0;
  virtual int replay(int device, int64_t graph, int64_t stream) = 0;
  virtual int destroyGraph(int device, int64_t graph) = 0;

  virtual ~DeviceRuntime() = default;
};

}  // namespace jccl
