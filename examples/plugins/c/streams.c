#define _GNU_SOURCE
#include "streams.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_DEVICES = 16 };

typedef struct {
  struct sockaddr_in address;
  uint64_t token;  // Only those who were given the handle know the token.
  bool dialling;   // The dialler keeps its state here, since it gets the same memory again.
  int fd;
} Handle;

_Static_assert(sizeof(Handle) <= JCCL_NET_HANDLE_BYTES, "a handle must fit");

typedef struct {
  uint64_t token;
  int64_t name;
} Greeting;

typedef struct {
  int fd;
  uint64_t token;
} Listener;

JcclNetLogger exampleLogger;
Counters exampleCounters;

static struct {
  char name[IF_NAMESIZE];
  struct sockaddr_in address;
} devices[MOST_DEVICES];
static int deviceCount;

static int failed(const char* action, int fd) {
  WARN("%s: %s", action, strerror(errno));
  if (fd >= 0) close(fd);
  return JCCL_NET_SYSTEM_ERROR;
}

// Reads `eth,ib` as prefixes and `=eth0,eth1` as whole names; a `^` in front excludes them.
static bool isChosen(const char* name, const char* filter) {
  bool excludes = *filter == '^', whole = filter[excludes] == '=';
  for (const char* item = filter + excludes + whole; *item; item += *item == ',') {
    size_t length = strcspn(item, ",");
    if (length > 0 && !strncmp(name, item, length) && !(whole && name[length])) return !excludes;
    item += length;
  }
  return excludes;
}

// This runs once for each table. JCCL has put its settings in the environment by now.
int exampleInit(JcclNetLogger logger) {
  exampleLogger = logger;
  if (deviceCount > 0) return JCCL_NET_SUCCESS;
  const char* filter = getenv("MCCL_SOCKET_IFNAME");
  if (!filter || !*filter) filter = "=lo";
  struct ifaddrs* all;
  if (getifaddrs(&all) != 0) return failed("getifaddrs", -1);
  for (struct ifaddrs* one = all; one && deviceCount < MOST_DEVICES; one = one->ifa_next) {
    if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET && (one->ifa_flags & IFF_UP) &&
        isChosen(one->ifa_name, filter)) {
      strncpy(devices[deviceCount].name, one->ifa_name, IF_NAMESIZE - 1);
      devices[deviceCount++].address = *(struct sockaddr_in*)one->ifa_addr;
    }
  }
  freeifaddrs(all);
  if (deviceCount == 0) WARN("no IPv4 interface matches MCCL_SOCKET_IFNAME=%s", filter);
  return deviceCount > 0 ? JCCL_NET_SUCCESS : JCCL_NET_INVALID_USAGE;
}

int exampleDevices(int* count) {
  *count = deviceCount;
  return JCCL_NET_SUCCESS;
}

int exampleProperties(int device, JcclNetProperties* properties) {
  *properties = (JcclNetProperties){.name = devices[device].name,
                                    .guid = device,
                                    .ptrSupport = JCCL_NET_HOST,
                                    .speed = 10000,
                                    .maxComms = 65536,
                                    .maxRecvs = 1};
  return JCCL_NET_SUCCESS;
}

// A socket needs no registration. An RDMA plugin would pin the pages here.
int exampleRegister(void* comm, void* data, int bytes, int kind, void** key) {
  (void)comm, (void)data, (void)bytes;
  *key = NULL;
  return kind == JCCL_NET_HOST ? JCCL_NET_SUCCESS : JCCL_NET_INVALID_ARGUMENT;
}

int exampleDeregister(void* comm, void* key) {
  (void)comm, (void)key;
  return JCCL_NET_SUCCESS;
}

static int newSocket(void) {
  int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  return fd;
}

int exampleListen(int device, void* handleMemory, void** listenComm) {
  Handle* handle = handleMemory;
  *handle = (Handle){.address = devices[device].address};
  struct sockaddr* address = (struct sockaddr*)&handle->address;
  socklen_t length = sizeof handle->address;
  int fd = newSocket();
  Listener* listener;
  // The kernel holds a connection back until its greeting has come, so `accept` never has to wait.
  if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){600}, sizeof(int)) != 0 ||
      bind(fd, address, length) != 0 || listen(fd, SOMAXCONN) != 0 ||
      getsockname(fd, address, &length) != 0 ||
      getrandom(&handle->token, sizeof handle->token, 0) < 0 ||
      !(listener = malloc(sizeof *listener))) {
    return failed("listen", fd);
  }
  *listener = (Listener){fd, handle->token};
  *listenComm = listener;
  return JCCL_NET_SUCCESS;
}

int exampleCloseListen(void* listenComm) {
  close(((Listener*)listenComm)->fd);
  free(listenComm);
  return JCCL_NET_SUCCESS;
}

int streamDial(void* handleMemory, int32_t name, int* fd) {
  Handle* handle = handleMemory;
  *fd = -1;
  if (!handle->dialling) {
    handle->dialling = true;
    handle->fd = newSocket();
    if (connect(handle->fd, (struct sockaddr*)&handle->address, sizeof handle->address) != 0 &&
        errno != EINPROGRESS) {
      return failed("connect", handle->fd);
    }
  }
  Greeting greeting = {handle->token, name};
  if (send(handle->fd, &greeting, sizeof greeting, MSG_NOSIGNAL) < 0) {
    return errno == EAGAIN ? JCCL_NET_SUCCESS : failed("connect", handle->fd);
  }
  *fd = handle->fd;
  return JCCL_NET_SUCCESS;
}

int streamAnswer(void* listenComm, int32_t* name, int* fd) {
  Listener* listener = listenComm;
  *fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (*fd < 0) return errno == EAGAIN ? JCCL_NET_SUCCESS : failed("accept", -1);
  Greeting greeting = {0};
  if (recv(*fd, &greeting, sizeof greeting, 0) != sizeof greeting ||
      greeting.token != listener->token) {
    close(*fd);
    *fd = -1;
  }
  *name = greeting.name;
  return JCCL_NET_SUCCESS;
}

Message* streamPost(Stream* stream, void* data, int bytes) {
  Message* message = &stream->messages[stream->posted % JCCL_NET_MOST_REQUESTS];
  if (message->inUse) return NULL;
  *message =
      (Message){.stream = stream, .data = data, .bytes = bytes, .capacity = bytes, .inUse = true};
  stream->posted++;
  return message;
}

// Moves as much of a message as the socket allows now.
static int move(Message* message) {
  const size_t lengthBytes = sizeof message->bytes;
  Stream* stream = message->stream;
  while (message->moved < lengthBytes || message->moved < lengthBytes + message->bytes) {
    bool inLength = message->moved < lengthBytes;
    size_t offset = inLength ? message->moved : message->moved - lengthBytes;
    char* at = (inLength ? (char*)&message->bytes : message->data) + offset;
    size_t left = (inLength ? lengthBytes : (size_t)message->bytes) - offset;
    int more = inLength && message->bytes > 0 ? MSG_MORE : 0;
    ssize_t moved = stream->sends ? send(stream->fd, at, left, MSG_NOSIGNAL | more)
                                  : recv(stream->fd, at, left, 0);
    if (moved < 0) return errno == EAGAIN ? JCCL_NET_SUCCESS : failed("the connection broke", -1);
    if (moved == 0) {
      WARN("the peer has hung up");
      return JCCL_NET_REMOTE_ERROR;
    }
    message->moved += moved;
    if (message->moved == lengthBytes && (uint32_t)message->bytes > (uint32_t)message->capacity) {
      WARN("%d bytes were sent to a receive of %d", message->bytes, message->capacity);
      return JCCL_NET_INVALID_USAGE;
    }
  }
  message->done = true;
  return JCCL_NET_SUCCESS;
}

int streamTest(Message* message, int* done, int* bytes) {
  Stream* stream = message->stream;
  while (!message->done) {
    Message* oldest = &stream->messages[stream->finished % JCCL_NET_MOST_REQUESTS];
    TRY(move(oldest));
    if (!oldest->done) break;
    stream->finished++;
  }
  *done = message->done;
  if (*done && bytes) *bytes = message->bytes;
  message->inUse = !*done;
  return JCCL_NET_SUCCESS;
}
