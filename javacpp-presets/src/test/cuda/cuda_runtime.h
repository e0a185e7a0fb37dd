// A stand-in for CUDA's runtime that runs on the CPU, for tests only. It says nothing of a GPU's
// speed. Wherever CUDA's manuals let a program hang or fail, it takes the harshest reading:
// - Allocating, freeing other than by a pool, and enabling peer access wait for all devices.
// - Few blocks are resident, and a block's stores show to others only after a fence.
// - Freeing memory that another process still has open ends the process.
// - Memory that went back to a pool still looks valid, and a process cannot open its own handle.
// - The legacy default stream takes turns with all blocking streams.
// - A call that a capture forbids fails, and invalidates the capture.
// Devices 0 and 1 reach each other as by NVLink, 1 and 2 as by PCI, and 0 and 2 not at all.
#pragma once

#include <fcntl.h>

#include <cstring>
#include <map>
#include <string>
#include <utility>

#include "cuda.h"
#include "streams.h"

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidDevice = 101,
  cudaErrorPeerAccessUnsupported = 217,
  cudaErrorInvalidResourceHandle = 400,
  cudaErrorNotReady = 600,
  cudaErrorPeerAccessAlreadyEnabled = 704,
  cudaErrorStreamCaptureUnsupported = 900,
  cudaErrorStreamCaptureInvalidated = 901,
  cudaErrorStreamCaptureImplicit = 906
};
enum cudaMemoryType {
  cudaMemoryTypeUnregistered,
  cudaMemoryTypeHost,
  cudaMemoryTypeDevice,
  cudaMemoryTypeManaged
};
enum cudaStreamCaptureMode {
  cudaStreamCaptureModeGlobal,
  cudaStreamCaptureModeThreadLocal,
  cudaStreamCaptureModeRelaxed
};
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
constexpr int cudaEnableDefault = 0, cudaLimitStackSize = 0, cudaMemcpyDefault = 0,
              cudaHostAllocMapped = 0, cudaHostAllocPortable = 0, cudaStreamNonBlocking = 1,
              cudaEventDisableTiming = 0, cudaIpcMemLazyEnablePeerAccess = 0,
              cudaDevAttrMemoryPoolsSupported = 0, cudaDevP2PAttrNativeAtomicSupported = 0,
              cudaUserObjectNoDestructorSync = 0, cudaGraphUserObjectMove = 0;

struct cudaDeviceProp {
  char name[256];
  struct {
    char bytes[16];
  } uuid;
  int major, minor, multiProcessorCount;
  size_t totalGlobalMem;
};
struct cudaFuncAttributes {
  size_t localSizeBytes;
};
struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};
struct cudaIpcMemHandle_t {
  int64_t process, descriptor, bytes, device, unused[4];
};

using cudaStream_t = standin::Stream*;
using cudaEvent_t = std::pair<std::shared_ptr<standin::Stream>, int64_t>*;
using cudaGraph_t = standin::Graph*;
using cudaGraphExec_t = standin::Graph*;
using cudaUserObject_t = std::shared_ptr<void>*;

namespace standin {

constexpr size_t kDeviceBytes = size_t{1} << 30;

struct Range {
  size_t bytes;
  cudaMemoryType type;
  int device;
  int descriptor;  // Of a memory file, if another process can map it; else -1.
  void* start;
  bool isImport = false, isInPool = false;
};

struct State {
  std::mutex mutex;
  std::map<char*, Range> ranges;
  std::map<cudaStream_t, std::shared_ptr<Stream>> streams;
  std::shared_ptr<Stream> legacyStreams[kDevices];
  bool peerAccess[kDevices][kDevices] = {};
  Processors processors[kDevices];
  size_t usedBytes[kDevices] = {}, stackBytes[kDevices] = {1024, 1024, 1024};
};

// The state is never destroyed, since its threads outlive main.
inline State& state() {
  static State* state = new State;
  return *state;
}

inline thread_local int device;
inline thread_local Graph* strictCapture;
inline thread_local cudaStreamCaptureMode captureMode;

inline cudaError_t invalidate(Graph* capture, cudaError_t why = cudaErrorStreamCaptureUnsupported) {
  capture->isInvalidated = true;
  return why;
}

// Returns an error if this thread has a capture open that forbids calls which may synchronise.
inline cudaError_t checkCapture() {
  bool forbids = strictCapture != nullptr && captureMode != cudaStreamCaptureModeRelaxed;
  return forbids ? invalidate(strictCapture) : cudaSuccess;
}

// The handles 0 and 1 stand for the legacy default stream, and 2 for the thread's default stream.
inline std::shared_ptr<Stream> find(cudaStream_t handle) {
  thread_local std::shared_ptr<Stream> ofThread[kDevices];
  Lock lock(state().mutex);
  if (uintptr_t(handle) <= 2) {
    auto& stream = (uintptr_t(handle) == 2 ? ofThread : state().legacyStreams)[device];
    if (!stream) stream = Stream::start(device), state().streams[stream.get()] = stream;
    stream->isBlocking = true;
    return stream;
  }
  auto found = state().streams.find(handle);
  return found == state().streams.end() ? nullptr : found->second;
}

// Makes a blocking stream's next work wait for the work that it takes turns with.
inline cudaError_t takeTurn(Stream& stream) {
  Lock lock(state().mutex);
  Stream* legacy = state().legacyStreams[device].get();
  for (auto& [handle, other] : state().streams) {
    if (!other->isBlocking || other->device != device ||
        (&stream == legacy) == (handle == legacy)) {
      continue;
    }
    if (other->capture) return invalidate(other->capture, cudaErrorStreamCaptureImplicit);
    stream.add([before = other, number = other->added()] { before->await(number); });
  }
  return cudaSuccess;
}

inline cudaError_t enqueue(cudaStream_t handle, Work work) {
  std::shared_ptr<Stream> stream = find(handle);
  if (!stream || stream->device != device) return cudaErrorInvalidResourceHandle;
  if (stream->capture) {
    stream->capture->nodes.push_back(work);
    return stream->capture->isInvalidated ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
  }
  cudaError_t error = stream->isBlocking ? takeTurn(*stream) : cudaSuccess;
  if (!error) stream->add(work);
  return error;
}

// Pinned memory, and memory that a peer can reach, is mapped into every device.
inline void synchronizeDevices() {
  std::vector<std::pair<std::shared_ptr<Stream>, int64_t>> ends;
  auto streams = (Lock(state().mutex), state().streams);
  for (auto& [handle, stream] : streams) ends.emplace_back(stream, stream->added());
  for (auto& [stream, number] : ends) stream->await(number);
}

inline cudaError_t map(void** address, size_t bytes, cudaMemoryType type, int descriptor,
                       bool isImport = false) {
  cudaError_t error = checkCapture();
  // The stream-ordered allocator is the one that waits for no kernel.
  bool isFromPool = type == cudaMemoryTypeDevice && descriptor < 0;
  if (!error && !isImport && !isFromPool) synchronizeDevices();
  Lock lock(state().mutex);
  size_t counted = type == cudaMemoryTypeDevice ? bytes : 0;
  if (error || state().usedBytes[device] + counted > kDeviceBytes) {
    close(descriptor);
    return error ? error : cudaErrorMemoryAllocation;
  }
  int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (*address == MAP_FAILED) return cudaErrorInvalidValue;
  state().usedBytes[device] += counted;
  state().ranges[static_cast<char*>(*address)] = {bytes,      type,     device,
                                                  descriptor, *address, isImport};
  return cudaSuccess;
}

// A process that has memory open holds a lock on its file. This kind of lock ends as soon as a
// dying process closes its files, where that of flock would last until its memory is torn down.
inline bool tryLock(int descriptor, short kind) {
  struct flock whole {};
  whole.l_type = kind;
  return fcntl(descriptor, F_SETLK, &whole) == 0;
}

inline cudaError_t unmap(void* address, bool isImport) {
  if (cudaError_t error = checkCapture()) return error;
  synchronizeDevices();
  Lock lock(state().mutex);
  auto found = state().ranges.find(static_cast<char*>(address));
  if (found == state().ranges.end() || found->second.isImport != isImport) {
    return cudaErrorInvalidValue;
  }
  Range range = found->second;
  require(isImport || range.descriptor < 0 || tryLock(range.descriptor, F_WRLCK),
          "a free of memory that another process has open");
  state().ranges.erase(found);
  state().usedBytes[range.device] -= range.type == cudaMemoryTypeDevice ? range.bytes : 0;
  munmap(address, range.bytes);
  close(range.descriptor);
  return cudaSuccess;
}

// The pool keeps the addresses of the last memory that it got back, but no access to them works.
inline void returnToPool(void* address) {
  Lock lock(state().mutex);
  for (auto each = state().ranges.begin(); each != state().ranges.end();) {
    if (each->second.isInPool) munmap(each->first, each->second.bytes);
    each = each->second.isInPool ? state().ranges.erase(each) : std::next(each);
  }
  Range& range = state().ranges.at(static_cast<char*>(address));
  mmap(address, range.bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  state().usedBytes[range.device] -= range.bytes;
  range.isInPool = true;
}

inline Range rangeOf(const void* address) {
  Lock lock(state().mutex);
  auto after = state().ranges.upper_bound(static_cast<char*>(const_cast<void*>(address)));
  if (after != state().ranges.begin()) {
    auto& [start, range] = *--after;
    if (address < start + range.bytes) return range;
  }
  return {0, cudaMemoryTypeUnregistered, -1, -1, nullptr};
}

inline bool reaches(int from, int to) { return from - to == 1 || to - from == 1; }

template <class T, class Value>
cudaError_t give(T* where, Value value) {
  *where = value;
  return cudaSuccess;
}

}  // namespace standin

inline const char* cudaGetErrorString(cudaError_t error) {
  thread_local std::string text;
  text = error == cudaErrorMemoryAllocation ? "out of memory" : "error " + std::to_string(error);
  return text.c_str();
}

inline int cuCtxGetCurrent(CUcontext* context) {
  return standin::give(context, reinterpret_cast<CUcontext>(intptr_t{standin::device + 1}));
}

inline int cuCtxSetCurrent(CUcontext context) {
  return standin::give(&standin::device, int(reinterpret_cast<intptr_t>(context) - 1));
}

inline int cuMemGetAddressRange(CUdeviceptr* start, size_t*, CUdeviceptr address) {
  *start = CUdeviceptr(standin::rangeOf(reinterpret_cast<void*>(address)).start);
  return *start == 0 ? cudaErrorInvalidValue : cudaSuccess;
}

inline int cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr address) {
  standin::Range range = standin::rangeOf(reinterpret_cast<void*>(address));
  *static_cast<size_t*>(value) =
      which == CU_POINTER_ATTRIBUTE_RANGE_SIZE ? range.bytes : size_t(range.start);
  return range.start == nullptr ? cudaErrorInvalidValue : cudaSuccess;
}

inline int cuMemGetHandleForAddressRange(void* handle, unsigned long long address, size_t,
                                         CUmemRangeHandleType, unsigned long long) {
  int descriptor = dup(standin::rangeOf(reinterpret_cast<void*>(address)).descriptor);
  return descriptor < 0 ? cudaErrorInvalidValue
                        : standin::give(static_cast<int*>(handle), descriptor);
}

inline cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, int, int,
                                                    void*) {
  std::map<std::string, void*> functions = {
      {"cuCtxGetCurrent", (void*)cuCtxGetCurrent},
      {"cuCtxSetCurrent", (void*)cuCtxSetCurrent},
      {"cuPointerGetAttribute", (void*)cuPointerGetAttribute},
      {"cuMemGetAddressRange", (void*)cuMemGetAddressRange},
      {"cuMemGetHandleForAddressRange", (void*)cuMemGetHandleForAddressRange}};
  return standin::give(function, functions.at(name));
}

inline cudaError_t cudaGetDeviceCount(int* count) {
  return standin::give(count, standin::kDevices);
}

inline cudaError_t cudaSetDevice(int device) {
  return device < standin::kDevices ? standin::give(&standin::device, device)
                                    : cudaErrorInvalidDevice;
}

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return standin::give(properties, cudaDeviceProp{"CPU stand-in for CUDA (not a GPU)",
                                                  {{char(device + 1)}},
                                                  9,
                                                  0,
                                                  standin::kResidentBlocks,
                                                  standin::kDeviceBytes});
}

inline cudaError_t cudaDeviceGetPCIBusId(char* text, int bytes, int device) {
  return snprintf(text, bytes, "0000:F%d:00.0", device), cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, int, int) { return standin::give(value, 1); }

inline cudaError_t cudaDeviceGetLimit(size_t* bytes, int) {
  return standin::give(bytes, standin::state().stackBytes[standin::device]);
}

inline cudaError_t cudaDeviceSetLimit(int, size_t bytes) {
  standin::synchronizeDevices();
  return standin::give(&standin::state().stackBytes[standin::device], bytes);
}

inline cudaError_t cudaDeviceCanAccessPeer(int* reaches, int device, int peer) {
  return standin::give(reaches, standin::reaches(device, peer));
}

inline cudaError_t cudaDeviceGetP2PAttribute(int* value, int, int device, int peer) {
  return standin::give(value, device + peer == 1);
}

inline cudaError_t cudaDeviceEnablePeerAccess(int peer, int) {
  if (!standin::reaches(standin::device, peer)) return cudaErrorPeerAccessUnsupported;
  bool& isEnabled = standin::state().peerAccess[standin::device][peer];
  if (isEnabled) return cudaErrorPeerAccessAlreadyEnabled;
  standin::synchronizeDevices();
  return standin::give(&isEnabled, true);
}

inline cudaError_t cudaMalloc(void** address, size_t bytes) {
  int descriptor = memfd_create("cuda-stand-in", MFD_CLOEXEC);
  if (ftruncate(descriptor, bytes) != 0) return cudaErrorMemoryAllocation;
  return standin::map(address, bytes, cudaMemoryTypeDevice, descriptor);
}

inline cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t) {
  return standin::map(address, bytes, cudaMemoryTypeDevice, -1);
}

inline cudaError_t cudaHostAlloc(void** address, size_t bytes, int) {
  return standin::map(address, bytes, cudaMemoryTypeHost, -1);
}

inline cudaError_t cudaFree(void* address) { return standin::unmap(address, false); }

inline cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  return standin::enqueue(stream, [=] { standin::returnToPool(address); });
}

// Fresh mappings are zero already, and touching them would make every test pay for their pages.
inline cudaError_t cudaMemsetAsync(void*, int value, size_t, cudaStream_t stream) {
  return value == 0 ? standin::enqueue(stream, [] {}) : cudaErrorInvalidValue;
}

inline cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, int,
                                   cudaStream_t stream) {
  return standin::enqueue(stream, [=] { memmove(target, source, bytes); });
}

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void* address) {
  standin::Range range = standin::rangeOf(address);
  return standin::give(found, cudaPointerAttributes{range.type, range.device});
}

inline cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* address) {
  standin::Range range = standin::rangeOf(address);
  *handle = {getpid(), range.descriptor, int64_t(range.bytes), range.device, {}};
  return range.descriptor < 0 || address != range.start ? cudaErrorInvalidValue : cudaSuccess;
}

inline cudaError_t cudaIpcOpenMemHandle(void** address, cudaIpcMemHandle_t handle, int) {
  bool reached =
      handle.device == standin::device || standin::reaches(standin::device, handle.device);
  if (handle.process == getpid() || !reached) return cudaErrorPeerAccessUnsupported;
  std::string path =
      "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.descriptor);
  int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return cudaErrorInvalidResourceHandle;
  standin::tryLock(descriptor, F_RDLCK);
  return standin::map(address, handle.bytes, cudaMemoryTypeDevice, descriptor, true);
}

inline cudaError_t cudaIpcCloseMemHandle(void* address) { return standin::unmap(address, true); }

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, int flags) {
  auto stream = standin::Stream::start(standin::device);
  stream->isBlocking = (flags & cudaStreamNonBlocking) == 0;
  standin::Lock(standin::state().mutex), standin::state().streams[stream.get()] = stream;
  return standin::give(handle, stream.get());
}

inline cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned* flags) {
  auto stream = standin::find(handle);
  if (!stream) return cudaErrorInvalidResourceHandle;
  return standin::give(flags, stream->isBlocking ? 0 : cudaStreamNonBlocking);
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  standin::find(stream)->add(nullptr);
  standin::Lock(standin::state().mutex), standin::state().streams.erase(stream);
  return cudaSuccess;
}

inline cudaError_t cudaStreamQuery(cudaStream_t handle) {
  auto stream = standin::find(handle);
  if (stream->capture) return standin::invalidate(stream->capture);
  if (cudaError_t error = standin::checkCapture()) return error;
  return stream->isPast(stream->added()) ? cudaSuccess : cudaErrorNotReady;
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  auto stream = standin::find(handle);
  if (stream->capture) return standin::invalidate(stream->capture);
  if (cudaError_t error = standin::checkCapture()) return error;
  return stream->await(stream->added()), cudaSuccess;
}

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int) {
  return standin::give(event, new std::remove_pointer_t<cudaEvent_t>);
}

inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  auto stream = standin::find(handle);
  if (stream->capture) return standin::invalidate(stream->capture);
  return standin::give(event, std::pair(stream, stream->added()));
}

inline cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (cudaError_t error = standin::checkCapture()) return error;
  return !event->first || event->first->isPast(event->second) ? cudaSuccess : cudaErrorNotReady;
}

inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, int) {
  if (cudaGraph_t capture = standin::find(stream)->capture) return standin::invalidate(capture);
  return standin::enqueue(stream,
                          [at = *event] { at.first ? at.first->await(at.second) : void(); });
}

inline cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }

template <class Argument>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (*)(Argument)) {
  standin::synchronizeDevices();
  return standin::give(&attributes->localSizeBytes, 128);
}

template <class Argument>
cudaError_t cudaLaunchKernel(void (*kernel)(Argument), dim3 blocks, dim3 threads, void** arguments,
                             size_t, cudaStream_t stream) {
  standin::Processors& processors = standin::state().processors[standin::device];
  Argument argument = *static_cast<Argument*>(arguments[0]);
  return standin::enqueue(
      stream, [=, &processors] { processors.run(blocks.x, threads.x, [=] { kernel(argument); }); });
}

inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return std::swap(*mode, standin::captureMode), cudaSuccess;
}

inline cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status,
                                            void*, cudaGraph_t* graph) {
  auto stream = standin::find(handle);
  if (!stream) return cudaErrorInvalidResourceHandle;
  *graph = stream->capture;
  return standin::give(status, cudaStreamCaptureStatus(stream->capture != nullptr));
}

inline cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  cudaGraph_t graph;
  return cudaStreamGetCaptureInfo(stream, status, nullptr, &graph);
}

inline cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (uintptr_t(stream) <= 1) return cudaErrorStreamCaptureUnsupported;
  auto* graph = new standin::Graph;
  standin::strictCapture = mode == cudaStreamCaptureModeRelaxed ? nullptr : graph;
  return standin::give(&standin::find(stream)->capture, graph);
}

inline cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  standin::strictCapture = nullptr;
  *graph = std::exchange(standin::find(stream)->capture, nullptr);
  if (!(*graph)->isInvalidated) return cudaSuccess;
  delete std::exchange(*graph, nullptr);
  return cudaErrorStreamCaptureInvalidated;
}

inline cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer,
                                        void (*destroy)(void*), int, int) {
  return standin::give(object, new std::shared_ptr<void>(pointer, destroy));
}

inline cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, int, int) {
  graph->objects.push_back(*object);
  return delete object, cudaSuccess;
}

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, int) {
  return standin::give(executable, new standin::Graph(*graph));
}

inline cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return standin::enqueue(stream, [graph = *executable] {
    for (const standin::Work& node : graph.nodes) node();
  });
}

inline cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return delete graph, cudaSuccess; }
