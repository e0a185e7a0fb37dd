// The CollNet table. Member 0 plays the switch: it folds every member's data into its own, and
// sends the result back.
#define _GNU_SOURCE
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "streams.h"

enum { CONNECT_SECONDS = 60 };

// The width is zero for the 16-bit floats, which are left to JCCL's other algorithms.
static const int kWidths[] = {1, 1, 4, 4, 8, 8, 0, 4, 8};

typedef struct Group Group;

typedef struct {
  Group* group;
  const void* input;
  void* output;
  int count, type, op;
  int step;  // A step is one message. Member 0 has two for each peer, and the others have two.
  Message* message;
  bool inUse;
} Reduction;

struct Group {
  bool isSwitch;
  int peerCount;
  Reduction reductions[JCCL_NET_MOST_REQUESTS];
  unsigned posted, finished;
  void* operand;
  struct {
    Stream to, from;
  } peers[];
};

static int collSupport(int type, int op, int* supported) {
  *supported = type <= JCCL_NET_FLOAT64 && kWidths[type] > 0 && op <= JCCL_NET_MIN;
  return JCCL_NET_SUCCESS;
}

// Sums and products of integers wrap, so they are made in `Wrapping`. As in JCCL, a NaN wins a
// comparison, and zero is above minus zero.
#define FOLD(Element, Wrapping)                                                          \
  for (int i = 0; i < r->count; i++) {                                                   \
    Element *into = (Element*)r->output + i, a = *into, b = ((Element*)operand)[i];      \
    bool above = b == a ? !signbit((double)b) : b > a;                                   \
    if (r->op == JCCL_NET_SUM) *into = (Wrapping)a + (Wrapping)b;                        \
    if (r->op == JCCL_NET_PROD) *into = (Wrapping)a * (Wrapping)b;                       \
    if (r->op >= JCCL_NET_MAX && a == a && (b != b || above == (r->op == JCCL_NET_MAX))) \
      *into = b;                                                                         \
  }                                                                                      \
  return

static void fold(const Reduction* r, const void* operand) {
  switch (r->type) {
    case JCCL_NET_INT8: FOLD(int8_t, uint32_t);
    case JCCL_NET_UINT8: FOLD(uint8_t, uint32_t);
    case JCCL_NET_INT32: FOLD(int32_t, uint32_t);
    case JCCL_NET_UINT32: FOLD(uint32_t, uint32_t);
    case JCCL_NET_INT64: FOLD(int64_t, uint64_t);
    case JCCL_NET_UINT64: FOLD(uint64_t, uint64_t);
    case JCCL_NET_FLOAT32: FOLD(float, float);
    case JCCL_NET_FLOAT64: FOLD(double, double);
  }
}

static int collClose(void* collComm) {
  Group* group = collComm;
  INFO("this process has had %ld bytes reduced", (long)exampleCounters.reduced);
  for (int i = 0; i < group->peerCount; i++) {
    if (group->peers[i].to.sends) close(group->peers[i].to.fd);
  }
  free(group->operand);
  free(group);
  return JCCL_NET_SUCCESS;
}

static int meet(Group* group, void* switchHandle, int member, void* listenComm) {
  time_t start = time(NULL);
  for (int met = 0; met < group->peerCount;) {
    int32_t peer = 0;
    int fd;
    TRY(group->isSwitch ? streamAnswer(listenComm, &peer, &fd)
                        : streamDial(switchHandle, member - 1, &fd));
    if (fd >= 0) {
      group->peers[peer].to = (Stream){.fd = fd, .sends = true};
      group->peers[peer].from = (Stream){.fd = fd};
      met++;
    } else if (time(NULL) - start > CONNECT_SECONDS) {
      WARN("only %d of %d peers have come", met, group->peerCount);
      return JCCL_NET_REMOTE_ERROR;
    } else {
      usleep(1000);
    }
  }
  return JCCL_NET_SUCCESS;
}

static int collConnect(void* handles[], int members, int member, void* listenComm, void** comm) {
  int peerCount = member == 0 ? members - 1 : 1;
  Group* group = calloc(1, sizeof *group + peerCount * sizeof group->peers[0]);
  if (!group) return JCCL_NET_SYSTEM_ERROR;
  group->isSwitch = member == 0;
  group->peerCount = peerCount;
  int result = meet(group, handles[0], member, listenComm);
  if (result != JCCL_NET_SUCCESS) return collClose(group), result;
  *comm = group;
  return JCCL_NET_SUCCESS;
}

static int collAllReduce(void* collComm, void* input, void* output, int count, int type, int op,
                         void* inputKey, void* outputKey, void** request) {
  (void)inputKey, (void)outputKey;
  Group* group = collComm;
  Reduction* next = &group->reductions[group->posted % JCCL_NET_MOST_REQUESTS];
  *request = NULL;
  if (next->inUse) return JCCL_NET_SUCCESS;
  *next = (Reduction){group, input, output, count, type, op, .inUse = true};
  if (group->isSwitch) memmove(output, input, (size_t)count * kWidths[type]);
  group->posted++;
  *request = next;
  return JCCL_NET_SUCCESS;
}

static Message* postStep(Reduction* r, int bytes) {
  Group* group = r->group;
  if (!group->isSwitch) {
    return r->step == 0 ? streamPost(&group->peers[0].to, (void*)r->input, bytes)
                        : streamPost(&group->peers[0].from, r->output, bytes);
  }
  if (r->step >= group->peerCount) {
    return streamPost(&group->peers[r->step - group->peerCount].to, r->output, bytes);
  }
  void* operand = realloc(group->operand, bytes + 1);
  if (!operand) return NULL;
  group->operand = operand;
  return streamPost(&group->peers[r->step].from, operand, bytes);
}

static bool isDone(const Reduction* r) { return r->step == 2 * r->group->peerCount; }

// Takes as many of a reduction's steps as the sockets allow now.
static int advance(Reduction* r) {
  int expected = r->count * kWidths[r->type];
  for (; !isDone(r); r->step++, r->message = NULL) {
    if (!r->message && !(r->message = postStep(r, expected))) return JCCL_NET_SYSTEM_ERROR;
    int done, bytes;
    TRY(streamTest(r->message, &done, &bytes));
    if (!done) break;
    if (bytes != expected) {
      WARN("one member reduces %d bytes, and another %d", expected, bytes);
      return JCCL_NET_INVALID_USAGE;
    }
    if (r->group->isSwitch && r->step < r->group->peerCount) fold(r, r->group->operand);
  }
  return JCCL_NET_SUCCESS;
}

static int collTest(void* request, int* done, int* bytes) {
  Reduction* r = request;
  Group* group = r->group;
  while (!isDone(r)) {
    Reduction* oldest = &group->reductions[group->finished % JCCL_NET_MOST_REQUESTS];
    TRY(advance(oldest));
    if (!isDone(oldest)) break;
    group->finished++;
  }
  *done = isDone(r);
  r->inUse = !*done;
  if (*done) exampleCounters.reduced += r->count * kWidths[r->type];
  if (*done && bytes) *bytes = r->count * kWidths[r->type];
  return JCCL_NET_SUCCESS;
}

static int collFlush(void* collComm, void* data, int bytes, void* key, void** request) {
  (void)collComm, (void)data, (void)bytes, (void)key;
  *request = NULL;
  return JCCL_NET_SUCCESS;
}

JcclCollNetPlugin ncclCollNetPlugin_v6 = {
    .name = "Example",
    .init = exampleInit,
    .devices = exampleDevices,
    .getProperties = exampleProperties,
    .listen = exampleListen,
    .connect = collConnect,
    .reduceSupport = collSupport,
    .regMr = exampleRegister,
    .deregMr = exampleDeregister,
    .iallreduce = collAllReduce,
    .iflush = collFlush,
    .test = collTest,
    .closeColl = collClose,
    .closeListen = exampleCloseListen,
};
