// The data that the host and the kernel share. Every field is a 64-bit word, and the classes of
// io.jccl.internal.gpu write them in exactly this order.
//
// A channel is one thread block, which moves its own part of every block of a schedule. A
// connection between two ranks has, for each channel and direction, a FIFO of kSlots slots. A post
// is the FIFO entry that announces one chunk of data (see post.cuh).
#pragma once

#include <cstdint>

namespace jccl {

using Word = int64_t;
constexpr Word kNothing = -1;
constexpr Word kForEver = INT64_MAX;
constexpr int kSlots = 8;

// A program describes a batch of calls. This header is followed by its parts, queues, tasks,
// operands and lists of task numbers. Each channel runs a copy of its own. In these structs, the
// fields after a blank line start as 0 and are the channel's working state.
struct Program {
  Word ranks, parts, queues, tasks, operands;

  Word doneQueues, failure, waitAction;
  Word firstJob, firstUnpack;  // The heads of this round's lists of queues, from 1.
  Word idleSince, nextAbortCheck, nextReport, hasMoved;
};

// A part is one call of the batch: a collective, a send or a receive.
struct Part {
  Word signature[2];
  Word type, reduction, channels, pieceBytes;
  Word follows;     // How many of the first collectives must end before this part starts.
  Word isFollowed;  // Whether this is a collective that another part waits for.
  Word after;       // The send or receive that must end before this starts, or kNothing.
  Word openQueues;
};

enum Role : Word { kLocal, kSend, kReceive };
enum Format : Word { kSimple, kLl, kLl128, kZeroCopy };
enum Phase : Word { kWaiting, kRunning, kEnding, kDone };

// A queue runs its tasks in order, pass by pass, by the rules of the Java class Dataflow. It holds
// the sends to one peer, the receives from one peer, or the tasks that use no connection.
struct Queue {
  Word part, role, peer, taskList, taskCount, messageBytes;
  // The addresses are those of channel 0. The slots, and the lines for LL and LL128, are those that
  // this direction of the connection fills.
  Word format, ownFifo, peerFifo, slots, slotBytes, lines, lineBytes;

  Word phase, longestBytes, passStart, next, current, needsEmptyPost;
  Word posts, acks;
  Word postAddress, postBytes, postFormat, holdsPost;
  Word jobBytes, takenBytes, nextJob, nextUnpack;
  // These count and list the zero-copy posts that the peer has yet to acknowledge. A slot's entry
  // has the task in the upper half of the word and the bytes in the lower, or is 0.
  Word openZeroCopies, zeroCopies[kSlots];
};

// A task is one op of a schedule, bound to a call's addresses and sizes.
struct Task {
  Word bytes;                 // The whole block's size, until bind() narrows it to the channel's.
  Word operand, sourceCount;  // The index of the target, which the sources follow.
  Word list, predecessorCount, scratchUserCount, turnBefore;
  Word averages, input, divides;  // Whether the task computes part of a mean, and how: see Fold.
  Word zeroCopy, peerShift;       // The shift turns a local address into the peer's.

  // The two differ only in a zero-copy send, whose bytes are done once the peer has read them.
  Word movedBytes, doneBytes;
};

enum Place : Word { kUser, kScratch, kWire };

struct Operand {
  Word place;
  Word base;  // An address, an offset into the channel's scratch memory, or a queue.

  Word at;
};

// The padding lets a chunk have the same alignment, modulo 16 bytes, in its slot as in its source.
constexpr Word kSlotPadding = 128;
constexpr int kPostWords = 6;

// The FIFO state of one channel at one end of a connection. It outlives the calls, so that a
// captured graph can be replayed. What the peer writes and what this end writes are in separate
// cache lines.
struct Fifo {
  Word acks, peerPadding[15];  // The head counter: how many of our posts the peer has consumed.
  Word sent, received, ownPadding[14];  // How many posts this end has made, and consumed.
  Word posts[kSlots][8];                // The peer writes its posts here.
};
static_assert(sizeof(Fifo) == 768);

constexpr int kMaxChannels = 128;

// A rank's state in device memory. `arrivals` counts each block's end of each collective that
// another part waits for. `busy` marks the blocks that have begun a program and not yet ended it.
struct Control {
  Word failed, endedBlocks, arrivals, padding[13];
  Word busy[kMaxChannels];
};

enum Failure : Word { kHealthy, kAborted, kMismatch, kTimeout, kRevoked, kOverlap };

// A block that has long been waiting for a peer reports the first word of its call's signature, and
// the time since it last made progress. Only the block knows that time, since a series of sends, or
// of a graph's replays, has one signature.
struct Wait {
  Word call, nanos;
};

// A rank's state in pinned host memory. It is followed by a Wait for each peer.
struct Status {
  Word abort, endedTicket, moved, failure, peer, mine[3], theirs[3], padding[5];
};

struct Launch {
  Word program, programBytes;
  Word saved, scratch, scratchBytes;  // Each channel has room to save its program, and scratch.
  Word control, status;
  Word ticket;           // The kernel stores it in Status.endedTicket. It is 0 in a graph.
  Word pauseAfterNanos;  // A channel that waits this long saves its program and exits.
  Word timeoutNanos, resumes;
  Word staysOnDevice;  // Whether all peers are kernels on this very device.
  Word sparesCache;    // Whether data that is used only once is evicted first from the L2 cache.
};

}  // namespace jccl
