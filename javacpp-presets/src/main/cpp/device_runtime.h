// All that JCCL asks of an accelerator. A backend is a shared library that exports jcclBackend();
// src/main/cuda is the one for CUDA. Every method is thread-safe, leaves the calling thread's
// device as it was, and returns a failure as minus the backend's error code.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>

namespace jccl {

class DeviceRuntime {
 public:
  enum Attribute { kCapability, kResidentBlocks, kMemoryBytes, kStackBytes };

  // Freeing private memory waits for no kernel. Other processes, GPUs and NICs can reach shareable
  // memory. Pinned memory is the host's, has the same address in a kernel, and is never released.
  enum Memory { kPrivate, kShareable, kPinned };

  // ownerOf returns these in the place of a device's number: for host memory, for an address that
  // the backend does not know, and for a range that runs past the end of its memory.
  enum Owner { kHost = 1 << 20, kUnknown, kOverrun };

  // This says how well one device reaches another's memory.
  enum Reach { kNone, kBus, kNvLink };

  static constexpr int kHandleWords = 8;

  // Returns null if the library does not load, and then loadError says why on the same thread. The
  // reason is saved at once, since the JVM's own use of the dynamic loader would clear it.
  static DeviceRuntime* load(const char* path) {
    void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void* entry = library == nullptr ? nullptr : dlsym(library, "jcclBackend");
    if (entry != nullptr) return reinterpret_cast<DeviceRuntime* (*)()>(entry)();
    snprintf(loadError_, sizeof loadError_, "%s", dlerror());
    return nullptr;
  }
  static const char* loadError() { return loadError_; }

  virtual const char* errorText(int code) = 0;
  virtual int deviceCount() = 0;
  // Returns lines with the device's name, its UUID, its bus id, and then the bus id at the far end
  // of each NVLink.
  virtual const char* describe(int device) = 0;
  virtual int64_t attribute(int device, int which) = 0;
  // Loads the kernel, and returns the size of its stack. Loading may wait for the whole device, so
  // no running kernel may be waiting for the caller.
  virtual int64_t loadKernel(int device) = 0;
  virtual int setStackBytes(int device, int64_t bytes) = 0;

  // Allocates memory of a kind that Memory lists. Device memory is zeroed.
  virtual int64_t reserve(int device, int memory, int64_t bytes) = 0;
  virtual int release(int device, int memory, int64_t address) = 0;
  virtual int ownerOf(int device, int64_t address, int64_t bytes) = 0;
  // Returns the start of the allocation that holds an address.
  virtual int64_t startOf(int device, int64_t address) = 0;
  virtual int copy(int device, int64_t stream, int64_t target, int64_t source, int64_t bytes) = 0;
  // These three make an IPC handle of kHandleWords words, open one, and close it.
  virtual int exportMemory(int device, int64_t address, int64_t* handle) = 0;
  virtual int64_t importMemory(int device, const int64_t* handle) = 0;
  virtual int closeImport(int device, int64_t address) = 0;
  // Returns a dma-buf descriptor of shareable memory, by which a NIC registers it.
  virtual int dmaBuf(int device, int64_t address, int64_t bytes) = 0;
  virtual int reach(int device, int peer) = 0;
  virtual int enablePeer(int device, int peer) = 0;

  // Returns the calling thread's own stream, which does not synchronise with any other.
  virtual int64_t threadStream(int device) = 0;
  // Returns 1 for the default stream, and for any stream whose work takes turns with that one's.
  virtual int waitsForDefaultStream(int device, int64_t stream) = 0;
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
  // A watch is a handle that tells when the graph that a stream is capturing has been destroyed,
  // along with all that was instantiated from it.
  virtual int64_t watchGraph(int device, int64_t stream) = 0;
  virtual bool isGraphGone(int64_t watch) = 0;
  virtual void endWatch(int64_t watch) = 0;
  // Only tests call these four, to make and run a graph as a user's own CUDA code would.
  virtual int beginCapture(int device, int64_t stream) = 0;
  virtual int64_t endCapture(int device, int64_t stream) = 0;
  virtual int replay(int device, int64_t graph, int64_t stream) = 0;
  virtual int destroyGraph(int device, int64_t graph) = 0;

  virtual ~DeviceRuntime() = default;

 private:
  static inline thread_local char loadError_[1024];
};

}  // namespace jccl
