// What the host and the interpreter share. Every field is a 64-bit word, and Java writes them in
// this order: DeviceProgram the program, GpuEngine a launch, and Status and Posts the rest.
#pragma once

#include <cstdint>

namespace jccl {

using Word = int64_t;
constexpr Word kNothing = -1;
constexpr Word kForEver = INT64_MAX;

// A batch of calls: this header, then its parts, queues, tasks, operands and lists of task numbers.
// Each block runs a copy of its own. Fields after a blank line start as 0 and belong to the block.
struct Program {
  Word ranks, parts, queues, tasks, operands;

  Word doneQueues, failure, verdict;
  Word firstJob, firstUnpack;  // Chains of queues, numbered from 1.
  Word idleSince, nextAbortCheck, nextReport, hasMoved;
};

// A collective, or a send or receive.
struct Part {
  Word signature[2];
  Word type, reduction, channels, pieceBytes;
  Word follows;     // How many of the first collectives must end before this part starts.
  Word isFollowed;  // Whether this is a collective that another part waits for.
  Word after;       // The message that must end before this one starts, or nothing.
  Word openQueues;
};

enum Role : Word { kLocal, kSend, kReceive };
enum Format : Word { kSimple, kLl, kLl128, kLoan };
enum Phase : Word { kWaiting, kRunning, kEnding, kDone };

// Tasks that take turns, pass by pass, as Dataflow has it.
struct Queue {
  Word part, role, peer, taskList, taskCount, messageBytes;
  // Channel 0 of the connection. The slots and lines are those that this direction fills.
  Word format, ownMailbox, peerMailbox, slots, slotBytes, lines, lineBytes;

  Word phase, longestBytes, passStart, next, head, owesHeader;
  Word posts, acks;
  Word postAddress, postBytes, postFormat, holdsPost;
  Word jobBytes, takenBytes, nextJob, nextUnpack;
};

struct Task {
  Word bytes;                 // Of the whole block at first, then of this channel's part of it.
  Word operand, sourceCount;  // The target, followed by the sources.
  Word list, predecessorCount, scratchUserCount, turnBefore;
  Word averages, input, divides;  // Whether the task computes part of a mean, and how: see Fold.
  Word lends, loanShift;          // The shift turns an address here into the peer's.

  Word doneBytes;
};

enum Place : Word { kUser, kScratch, kWire };

struct Operand {
  Word place;
  Word base;  // An address, an offset into the channel's scratch memory, or a queue.

  Word at;
};

constexpr int kSlots = 4;
// Lets a chunk lie in its slot as it lay in its source, relative to 16 bytes.
constexpr Word kSlotPadding = 128;
constexpr int kPostWords = 6;

// One channel of one end of a connection. It outlives the calls, so a captured graph can replay.
struct Mailbox {
  Word acks, peersLine[15];          // How many of this end's posts the peer has consumed.
  Word sent, received, ownLine[14];  // Counts of posts.
  Word posts[kSlots][8];             // The peer's. See post.cuh.
};
static_assert(sizeof(Mailbox) == 512);

constexpr int kMostChannels = 128;

// A rank's state in device memory.
struct Control {
  Word failed, endedBlocks, arrivals, padding[13];
  Word busy[kMostChannels];
};

enum Failure : Word { kHealthy, kAborted, kMismatch, kTimeout, kRecalled, kOverlap };

// A rank's state in pinned host memory. A word for each peer follows: the first word of the
// signature of a call that has long been waiting for it.
struct Status {
  Word abort, endedTicket, moved, failure, peer, mine[3], theirs[3], padding[5];
};

struct Launch {
  Word program, programBytes;
  Word saved, scratch, scratchBytes;  // Per channel: room for the program, and scratch memory.
  Word control, status;
  Word ticket;         // For Status.endedTicket; 0 in a graph.
  Word patienceNanos;  // A block that has waited this long saves its program and leaves.
  Word timeoutNanos, resumes;
  Word staysOnDevice;  // Whether all peers are kernels on this very device.
  Word sparesCache;    // Whether data that is used once should make way for data that is not.
};

}  // namespace jccl
