// Version 6 of NCCL's network plugin ABI, for C and C++. A plugin exports the data symbol
// `ncclNetPlugin_v6`, and `ncclCollNetPlugin_v6` too if its network can reduce.
//
// Every function returns a JCCL_NET_* result, and its last pointer arguments are outputs. One
// thread at a time uses a comm, but different comms are used at once. Only the CollNet table's
// `connect` may block.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
  JCCL_NET_SUCCESS = 0,
  JCCL_NET_CUDA_ERROR = 1,
  JCCL_NET_SYSTEM_ERROR = 2,
  JCCL_NET_INTERNAL_ERROR = 3,
  JCCL_NET_INVALID_ARGUMENT = 4,
  JCCL_NET_INVALID_USAGE = 5,
  JCCL_NET_REMOTE_ERROR = 6,
};

enum { JCCL_NET_HANDLE_BYTES = 128, JCCL_NET_MOST_REQUESTS = 8 };

// Kinds of memory.
enum { JCCL_NET_HOST = 1, JCCL_NET_CUDA = 2, JCCL_NET_DMABUF = 4 };

enum { JCCL_NET_SUM, JCCL_NET_PROD, JCCL_NET_MAX, JCCL_NET_MIN };

enum {
  JCCL_NET_INT8,
  JCCL_NET_UINT8,
  JCCL_NET_INT32,
  JCCL_NET_UINT32,
  JCCL_NET_INT64,
  JCCL_NET_UINT64,
  JCCL_NET_FLOAT16,
  JCCL_NET_FLOAT32,
  JCCL_NET_FLOAT64,
  JCCL_NET_BFLOAT16,
};

enum { JCCL_LOG_VERSION = 1, JCCL_LOG_WARN, JCCL_LOG_INFO, JCCL_LOG_ABORT, JCCL_LOG_TRACE };

// Two of the bits in a line's `subsystems`.
enum { JCCL_LOG_INIT = 0x1, JCCL_LOG_NET = 0x10 };

// Takes a printf format. Any thread may call it.
typedef void (*JcclNetLogger)(int level, unsigned long subsystems, const char* file, int line,
                              const char* format, ...);

typedef struct {
  char* name;
  char* pciPath;  // In sysfs, or null.
  uint64_t guid;
  int ptrSupport;  // The kinds of memory that `regMr` takes.
  int speed;       // Mbit/s.
  int port;
  float latency;  // Microseconds.
  int maxComms;
  int maxRecvs;  // The greatest `n` of `irecv`.
} JcclNetProperties;

// A null comm from `connect` or `accept`, or a null request, means "call again". Receives take the
// sends in order, and may be longer than they. `test` frees a request that is done.
typedef struct {
  const char* name;
  int (*init)(JcclNetLogger logger);
  int (*devices)(int* count);
  int (*getProperties)(int device, JcclNetProperties* properties);
  int (*listen)(int device, void* handle, void** listenComm);
  int (*connect)(int device, void* handle, void** sendComm);
  int (*accept)(void* listenComm, void** recvComm);
  int (*regMr)(void* comm, void* data, int bytes, int kind, void** key);
  int (*regMrDmaBuf)(void* comm, void* data, size_t bytes, int kind, uint64_t offset, int fd,
                     void** key);
  int (*deregMr)(void* comm, void* key);
  int (*isend)(void* sendComm, void* data, int bytes, int tag, void* key, void** request);
  int (*irecv)(void* recvComm, int n, void** data, int* bytes, int* tags, void** keys,
               void** request);
  int (*iflush)(void* recvComm, int n, void** data, int* bytes, void** keys, void** request);
  int (*test)(void* request, int* done, int* bytes);
  int (*closeSend)(void* sendComm);
  int (*closeRecv)(void* recvComm);
  int (*closeListen)(void* listenComm);
} JcclNetPlugin;

// All members of a group post the same reductions in the same order.
typedef struct {
  const char* name;
  int (*init)(JcclNetLogger logger);
  int (*devices)(int* count);
  int (*getProperties)(int device, JcclNetProperties* properties);
  int (*listen)(int device, void* handle, void** listenComm);
  int (*connect)(void* handles[], int members, int member, void* listenComm, void** collComm);
  int (*reduceSupport)(int type, int op, int* supported);
  int (*regMr)(void* collComm, void* data, int bytes, int kind, void** key);
  int (*regMrDmaBuf)(void* collComm, void* data, size_t bytes, int kind, uint64_t offset, int fd,
                     void** key);
  int (*deregMr)(void* collComm, void* key);
  int (*iallreduce)(void* collComm, void* input, void* output, int count, int type, int op,
                    void* inputKey, void* outputKey, void** request);
  int (*iflush)(void* collComm, void* data, int bytes, void* key, void** request);
  int (*test)(void* request, int* done, int* bytes);
  int (*closeColl)(void* collComm);
  int (*closeListen)(void* listenComm);
} JcclCollNetPlugin;
