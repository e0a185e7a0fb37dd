// What the example's two tables share: devices, listening, and messages over non-blocking TCP.
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "net_plugin_v6.h"

extern JcclNetLogger exampleLogger;

#define WARN(...) exampleLogger(JCCL_LOG_WARN, ~0ul, __FILE__, __LINE__, __VA_ARGS__)
#define INFO(...) \
  exampleLogger(JCCL_LOG_INFO, JCCL_LOG_INIT | JCCL_LOG_NET, __FILE__, __LINE__, __VA_ARGS__)

#define TRY(call)                                \
  do {                                           \
    int tried = (call);                          \
    if (tried != JCCL_NET_SUCCESS) return tried; \
  } while (0)

// These count the bytes that the plugin has moved. They are exported, so that a test can read them.
typedef struct {
  _Atomic int64_t sent, received, reduced;
} Counters;

extern Counters exampleCounters;

typedef struct Stream Stream;

typedef struct {
  Stream* stream;
  char* data;
  int32_t bytes;  // The length goes first on the wire.
  int32_t capacity;
  size_t moved;  // This counts the length and the data together.
  bool inUse, done;
} Message;

// One direction of a connection. Its messages move in order, while one of them is tested.
struct Stream {
  int fd;
  bool sends;
  Message messages[JCCL_NET_MOST_REQUESTS];
  unsigned posted, finished;
};

// These functions are the same in the network table and in the CollNet table.
int exampleInit(JcclNetLogger logger);
int exampleDevices(int* count);
int exampleProperties(int device, JcclNetProperties* properties);
int exampleListen(int device, void* handle, void** listenComm);
int exampleRegister(void* comm, void* data, int bytes, int kind, void** key);
int exampleDeregister(void* comm, void* key);
int exampleCloseListen(void* listenComm);

// Both leave *fd at -1 until there is a connection. `name` tells the listener who has dialled.
int streamDial(void* handle, int32_t name, int* fd);
int streamAnswer(void* listenComm, int32_t* name, int* fd);

// Returns the request, or null if the stream has no room.
Message* streamPost(Stream* stream, void* data, int bytes);
int streamTest(Message* message, int* done, int* bytes);
