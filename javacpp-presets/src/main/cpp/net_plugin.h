// Calls a network plugin through its tables of functions, which Java holds by address. A failure is
// returned as minus the plugin's result code. Each call reads its function pointer anew, since some
// plugins fill their table in `init`.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "net_plugin_v6.h"
#include "plugin_log.h"

namespace jccl {

// These slots are alike in both tables, so one function serves either.
#define JCCL_SAME_SLOT(slot) \
  static_assert(offsetof(JcclNetPlugin, slot) == offsetof(JcclCollNetPlugin, slot))
JCCL_SAME_SLOT(init);
JCCL_SAME_SLOT(devices);
JCCL_SAME_SLOT(getProperties);
JCCL_SAME_SLOT(listen);
JCCL_SAME_SLOT(regMr);
JCCL_SAME_SLOT(deregMr);

inline const JcclNetPlugin& net(int64_t table) { return *(JcclNetPlugin*)table; }

inline const JcclCollNetPlugin& collNet(int64_t table) { return *(JcclCollNetPlugin*)table; }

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

inline const char* tableName(int64_t table) { return net(table).name; }

inline int64_t initialise(int64_t table) { return failure(net(table).init(logForPlugin)); }

inline int64_t countDevices(int64_t table) {
  int count = 0;
  int result = net(table).devices(&count);
  return valueOr(result, std::max(count, 0));
}

inline int64_t describeDevice(int64_t table, int device, long long* fields) {
  JcclNetProperties properties{};
  int result = net(table).getProperties(device, &properties);
  fields[0] = (int64_t)properties.name;
  fields[1] = properties.ptrSupport;
  fields[2] = properties.speed;
  fields[3] = properties.maxComms;
  return failure(result);
}

inline const char* textAt(int64_t address) { return (const char*)address; }

inline int64_t startListening(int64_t table, int device, int64_t handle) {
  void* comm = nullptr;
  return valueOr(net(table).listen(device, (void*)handle, &comm), comm);
}

inline int64_t registerMemory(int64_t table, int64_t comm, int64_t address, int bytes, int kind) {
  void* key = nullptr;
  return valueOr(net(table).regMr((void*)comm, (void*)address, bytes, kind, &key), key);
}

inline int64_t deregisterMemory(int64_t table, int64_t comm, int64_t key) {
  return failure(net(table).deregMr((void*)comm, (void*)key));
}

inline int64_t tryConnect(int64_t table, int device, int64_t handle) {
  void* comm = nullptr;
  return valueOr(net(table).connect(device, (void*)handle, &comm), comm);
}

inline int64_t tryAccept(int64_t table, int64_t listenComm) {
  void* comm = nullptr;
  return valueOr(net(table).accept((void*)listenComm, &comm), comm);
}

inline int64_t postSend(int64_t table, int64_t comm, int64_t address, int bytes, int64_t key) {
  void* request = nullptr;
  return valueOr(net(table).isend((void*)comm, (void*)address, bytes, 0, (void*)key, &request),
                 request);
}

inline int64_t postReceive(int64_t table, int64_t comm, int64_t address, int bytes, int64_t key) {
  void *request = nullptr, *data = (void*)address, *keys = (void*)key;
  int tag = 0;
  return valueOr(net(table).irecv((void*)comm, 1, &data, &bytes, &tag, &keys, &request), request);
}

inline int64_t testWith(int (*test)(void*, int*, int*), int64_t request) {
  int done = 0, bytes = 0;
  int result = test((void*)request, &done, &bytes);
  return valueOr(result, done ? int64_t(uint32_t(bytes)) : INT64_MAX);
}

inline int64_t testTransfer(int64_t table, int64_t request) {
  return testWith(net(table).test, request);
}

inline void closeSend(int64_t table, int64_t comm) { net(table).closeSend((void*)comm); }

inline void closeReceive(int64_t table, int64_t comm) { net(table).closeRecv((void*)comm); }

inline void closeListen(int64_t table, int64_t comm) { net(table).closeListen((void*)comm); }

inline int64_t supportsReduction(int64_t table, int type, int op) {
  int supported = 0;
  int result = collNet(table).reduceSupport(type, op, &supported);
  return valueOr(result, supported != 0);
}

inline int64_t connectGroup(int64_t table, int64_t handles, int members, int member,
                            int64_t listenComm) {
  std::vector<void*> each;
  for (int i = 0; i < members; i++) each.push_back((char*)handles + i * JCCL_NET_HANDLE_BYTES);
  void* comm = nullptr;
  return valueOr(collNet(table).connect(each.data(), members, member, (void*)listenComm, &comm),
                 comm);
}

inline int64_t postAllReduce(int64_t table, int64_t comm, int64_t input, int64_t output, int count,
                             int type, int op, int64_t inputKey, int64_t outputKey) {
  void* request = nullptr;
  return valueOr(collNet(table).iallreduce((void*)comm, (void*)input, (void*)output, count, type,
                                           op, (void*)inputKey, (void*)outputKey, &request),
                 request);
}

inline int64_t testReduction(int64_t table, int64_t request) {
  return testWith(collNet(table).test, request);
}

inline void closeGroup(int64_t table, int64_t comm) { collNet(table).closeColl((void*)comm); }

inline void closeGroupListen(int64_t table, int64_t comm) {
  collNet(table).closeListen((void*)comm);
}

}  // namespace jccl
