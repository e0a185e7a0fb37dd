// Calls a network plugin through its tables of functions, which Java holds by address. A failure is
// returned as minus the plugin's result code.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "net_plugin_v6.h"
#include "plugin_abi.h"
#include "plugin_log.h"

namespace jccl {

// These give the index of a function in version 6. The two tables agree up to `listen`, and in
// `regMr` and `deregMr`, so one function serves either there.
#define JCCL_NET_SLOT(name) (offsetof(JcclNetPlugin, name) / sizeof(void*))
#define JCCL_COLLNET_SLOT(name) (offsetof(JcclCollNetPlugin, name) / sizeof(void*))
static_assert(JCCL_NET_SLOT(listen) == JCCL_COLLNET_SLOT(listen));
static_assert(JCCL_NET_SLOT(deregMr) == JCCL_COLLNET_SLOT(deregMr));

// One of a plugin's two tables, with what its version needs to be given. It is never freed.
struct PluginTable {
  void** slots;
  const PluginAbi& abi;
  bool isCollNet;
  void* context = nullptr;
  // This is the whole of the ABI's configuration, and -1 leaves the choice to the plugin.
  int trafficClass = -1;
  bool offersOffload = false;

  // Each call reads its function anew, since some plugins fill their table in `init`.
  int call(size_t slot, const PluginArguments& arguments) const {
    bool isMoved = isCollNet && slot > JCCL_COLLNET_SLOT(iallreduce);
    return arguments.passTo(slots[slot + (isMoved ? abi.slotsAfterAllReduce : 0)]);
  }

  PluginArguments inContext() const { return PluginArguments().withIf(abi.hasContext, context); }

  // JCCL never lets a GPU drive a connection. A plugin that offers that, as Google's TCPX does,
  // gets a null argument, which declines the offer. Any other plugin may dereference the argument,
  // so it gets the address of a null pointer.
  void** deviceHandle(void** null) const { return offersOffload ? nullptr : null; }
};

inline PluginTable& tableAt(int64_t table) { return *(PluginTable*)table; }

template <typename... T>
int callPlugin(int64_t table, size_t slot, T... arguments) {
  return tableAt(table).call(slot, PluginArguments().with(arguments...));
}

inline int64_t failure(int result) { return result == 0 ? 0 : -std::clamp(result, 1, 255); }

// The value is a reference, so that it is read after the call that sets it.
template <typename T>
int64_t valueOr(int result, const T& value) {
  return result == 0 ? (int64_t)value : failure(result);
}

// The error text is saved at once, since the JVM's own use of the dynamic loader would clear it.
inline int64_t openLibrary(const char* name) {
  void* library = dlopen(name, RTLD_NOW);
  if (!library) snprintf(lastWarning, sizeof lastWarning, "%s", dlerror());
  return (int64_t)library;
}

inline int64_t findSymbol(int64_t library, const char* name) {
  return (int64_t)dlsym((void*)library, name);
}

inline int oldestVersion() { return kPluginAbis[0].version; }

inline int newestVersion() { return std::end(kPluginAbis)[-1].version; }

inline int64_t newTable(int64_t symbol, int version, bool isCollNet) {
  return (int64_t) new PluginTable{(void**)symbol, kPluginAbis[version - oldestVersion()],
                                   isCollNet};
}

inline const char* tableName(int64_t table) { return (const char*)tableAt(table).slots[0]; }

inline int ignoreProfilerEvent(void**, int, void*, int64_t, void*) { return JCCL_NET_SUCCESS; }

inline int64_t initialise(int64_t table) {
  PluginTable& t = tableAt(table);
  // A process has one context for all its communicators, so their id is a constant.
  uint64_t communicatorId = 0;
  return failure(t.call(JCCL_NET_SLOT(init),
                        PluginArguments()
                            .withIf(t.abi.hasContext, &t.context, communicatorId)
                            .withIf(t.abi.hasContext && !t.isCollNet, &t.trafficClass)
                            .with(logForPlugin)
                            .withIf(t.abi.hasProfiler && !t.isCollNet, ignoreProfilerEvent)));
}

inline int64_t countDevices(int64_t table) {
  int count = 0;
  int result = callPlugin(table, JCCL_NET_SLOT(devices), &count);
  return valueOr(result, std::max(count, 0));
}

inline int64_t describeDevice(int64_t table, int device, long long* fields) {
  PluginTable& t = tableAt(table);
  // The numbers leave room for several times the properties of the newest version.
  struct {
    char *name, *pciPath;
    uint64_t guid;
    int ptrSupport;
    int numbers[127];
  } properties{};
  enum { kSpeed, kPort, kLatency, kMaxComms, kMaxRecvs, kNetDeviceType };
  int result = callPlugin(table, JCCL_NET_SLOT(getProperties), device, &properties);
  const int* numbers = properties.numbers + t.abi.propertiesBeforeSpeed;
  t.offersOffload |= t.abi.hasDeviceHandles && numbers[kNetDeviceType] != 0;
  fields[0] = (int64_t)properties.name;
  fields[1] = properties.ptrSupport;
  fields[2] = numbers[kSpeed];
  fields[3] = numbers[kMaxComms];
  return failure(result);
}

inline const char* textAt(int64_t address) { return (const char*)address; }

inline int64_t startListening(int64_t table, int device, int64_t handle) {
  PluginTable& t = tableAt(table);
  void* comm = nullptr;
  return valueOr(t.call(JCCL_NET_SLOT(listen), t.inContext().with(device, handle, &comm)), comm);
}

inline int64_t registerMemory(int64_t table, int64_t comm, int64_t address, int bytes, int kind) {
  void* key = nullptr;
  return valueOr(callPlugin(table, JCCL_NET_SLOT(regMr), comm, address, bytes, kind, &key), key);
}

inline int64_t deregisterMemory(int64_t table, int64_t comm, int64_t key) {
  return failure(callPlugin(table, JCCL_NET_SLOT(deregMr), comm, key));
}

inline int64_t tryConnect(int64_t table, int device, int64_t handle) {
  PluginTable& t = tableAt(table);
  void *comm = nullptr, *null = nullptr;
  return valueOr(
      t.call(JCCL_NET_SLOT(connect), t.inContext()
                                         .with(device)
                                         .withIf(t.abi.hasConfigInConnect, &t.trafficClass)
                                         .with(handle, &comm)
                                         .withIf(t.abi.hasDeviceHandles, t.deviceHandle(&null))),
      comm);
}

inline int64_t tryAccept(int64_t table, int64_t listenComm) {
  PluginTable& t = tableAt(table);
  void *comm = nullptr, *null = nullptr;
  return valueOr(
      t.call(JCCL_NET_SLOT(accept), PluginArguments()
                                        .with(listenComm, &comm)
                                        .withIf(t.abi.hasDeviceHandles, t.deviceHandle(&null))),
      comm);
}

inline int64_t postSend(int64_t table, int64_t comm, int64_t address, int bytes, int64_t key) {
  PluginTable& t = tableAt(table);
  void *request = nullptr, *profile = nullptr;
  int tag = 0;
  return valueOr(t.call(JCCL_NET_SLOT(isend), PluginArguments()
                                                  .with(comm, address, bytes, tag, key)
                                                  .withIf(t.abi.hasProfiler, profile)
                                                  .with(&request)),
                 request);
}

inline int64_t postReceive(int64_t table, int64_t comm, int64_t address, int bytes, int64_t key) {
  PluginTable& t = tableAt(table);
  void *request = nullptr, *profile = nullptr;
  size_t size = bytes;
  int tag = 0;
  return valueOr(t.call(JCCL_NET_SLOT(irecv), PluginArguments()
                                                  .with(comm, 1, &address, &size, &tag, &key)
                                                  .withIf(t.abi.hasProfiler, &profile)
                                                  .with(&request)),
                 request);
}

inline int64_t testRequest(int64_t table, int64_t request) {
  size_t slot = tableAt(table).isCollNet ? JCCL_COLLNET_SLOT(test) : JCCL_NET_SLOT(test);
  int done = 0, bytes = 0;
  int result = callPlugin(table, slot, request, &done, &bytes);
  return valueOr(result, done ? int64_t(uint32_t(bytes)) : INT64_MAX);
}

inline int64_t closeSend(int64_t table, int64_t comm) {
  return failure(callPlugin(table, JCCL_NET_SLOT(closeSend), comm));
}

inline int64_t closeReceive(int64_t table, int64_t comm) {
  return failure(callPlugin(table, JCCL_NET_SLOT(closeRecv), comm));
}

inline int64_t closeListen(int64_t table, int64_t comm) {
  bool isCollNet = tableAt(table).isCollNet;
  size_t slot = isCollNet ? JCCL_COLLNET_SLOT(closeListen) : JCCL_NET_SLOT(closeListen);
  return failure(callPlugin(table, slot, comm));
}

inline int64_t supportsReduction(int64_t table, int type, int op) {
  int supported = 0;
  int result = callPlugin(table, JCCL_COLLNET_SLOT(reduceSupport), type, op, &supported);
  return valueOr(result, supported != 0);
}

inline int64_t connectGroup(int64_t table, int64_t handles, int members, int member,
                            int64_t listenComm) {
  std::vector<void*> each;
  for (int i = 0; i < members; i++) each.push_back((char*)handles + i * JCCL_NET_HANDLE_BYTES);
  void* comm = nullptr;
  return valueOr(callPlugin(table, JCCL_COLLNET_SLOT(connect), each.data(), members, member,
                            listenComm, &comm),
                 comm);
}

inline int64_t postAllReduce(int64_t table, int64_t comm, int64_t input, int64_t output, int count,
                             int type, int op, int64_t inputKey, int64_t outputKey) {
  void* request = nullptr;
  return valueOr(callPlugin(table, JCCL_COLLNET_SLOT(iallreduce), comm, input, output, count, type,
                            op, inputKey, outputKey, &request),
                 request);
}

inline int64_t closeGroup(int64_t table, int64_t comm) {
  return failure(callPlugin(table, JCCL_COLLNET_SLOT(closeColl), comm));
}

}  // namespace jccl
