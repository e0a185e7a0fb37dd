// The network table: a comm is one direction of a TCP connection.
#include <stdlib.h>
#include <unistd.h>

#include "streams.h"

static int newComm(int fd, bool sends, void** comm) {
  *comm = NULL;
  if (fd < 0) return JCCL_NET_SUCCESS;
  Stream* stream = malloc(sizeof *stream);
  if (!stream) return close(fd), JCCL_NET_SYSTEM_ERROR;
  *stream = (Stream){.fd = fd, .sends = sends};
  *comm = stream;
  return JCCL_NET_SUCCESS;
}

static int netConnect(int device, void* handle, void** sendComm) {
  (void)device;  // The routing table picks the device.
  int fd;
  TRY(streamDial(handle, 0, &fd));
  return newComm(fd, true, sendComm);
}

static int netAccept(void* listenComm, void** recvComm) {
  int32_t name;
  int fd;
  TRY(streamAnswer(listenComm, &name, &fd));
  return newComm(fd, false, recvComm);
}

static int netSend(void* sendComm, void* data, int bytes, int tag, void* key, void** request) {
  (void)tag, (void)key;
  *request = streamPost(sendComm, data, bytes);
  return JCCL_NET_SUCCESS;
}

static int netReceive(void* recvComm, int n, void** data, int* bytes, int* tags, void** keys,
                      void** request) {
  (void)tags, (void)keys;
  if (n != 1) return JCCL_NET_INTERNAL_ERROR;
  *request = streamPost(recvComm, data[0], bytes[0]);
  return JCCL_NET_SUCCESS;
}

// Only a GPU's memory ever needs flushing.
static int netFlush(void* recvComm, int n, void** data, int* bytes, void** keys, void** request) {
  (void)recvComm, (void)n, (void)data, (void)bytes, (void)keys;
  *request = NULL;
  return JCCL_NET_SUCCESS;
}

static int netTest(void* request, int* done, int* bytes) {
  Message* message = request;
  TRY(streamTest(message, done, bytes));
  if (*done && message->stream->sends) exampleCounters.sent += message->bytes;
  if (*done && !message->stream->sends) exampleCounters.received += message->bytes;
  return JCCL_NET_SUCCESS;
}

static int netClose(void* comm) {
  close(((Stream*)comm)->fd);
  free(comm);
  return JCCL_NET_SUCCESS;
}

JcclNetPlugin ncclNetPlugin_v6 = {
    .name = "Example",
    .init = exampleInit,
    .devices = exampleDevices,
    .getProperties = exampleProperties,
    .listen = exampleListen,
    .connect = netConnect,
    .accept = netAccept,
    .regMr = exampleRegister,
    .deregMr = exampleDeregister,
    .isend = netSend,
    .irecv = netReceive,
    .iflush = netFlush,
    .test = netTest,
    .closeSend = netClose,
    .closeRecv = netClose,
    .closeListen = exampleCloseListen,
};
