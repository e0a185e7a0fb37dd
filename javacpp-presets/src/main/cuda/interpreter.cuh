// JCCL's only kernel, which interprets the program that program.h describes. Each thread block is a
// channel, and runs rounds until its program is done. In a round its threads poll one queue each,
// decide what is ready, move all of that together, and tell the peers. No phase of a round waits
// for a peer to make progress, so a block can exit between any two rounds and be resumed later.
#pragma once

#include "channel.cuh"

namespace jccl {

constexpr int kMaxThreads = 512;
// A second block on a processor would halve the registers, and the reduce loop would then wait for
// each load before it starts the next.
constexpr int kBlocksPerProcessor = 1;
// A longer program runs from device memory.
constexpr int kSharedProgramBytes = 24 << 10;
// The abort flag is in host memory, which is slow to read, so only a longer wait checks it.
constexpr Word kAbortCheckNanos = 50'000;
constexpr Word kReportNanos = 100'000'000;

// A short program travels with the launch, which spares the kernel a read of the host's memory.
struct Arguments {
  Launch launch;
  Pack program[(3 << 10) / kPackBytes];
};

enum WaitAction : Word { kContinue, kReport, kTimedOut, kPause };

struct Interpreter : Channel {
  // Consecutive queues go to different warps, since a warp runs its threads' branches one by one.
  template <class Action>
  __device__ bool eachQueue(Action action) const {
    bool any = false;
    int first = threadIdx.x % 32 * (blockDim.x / 32) + threadIdx.x / 32;
    for (int i = first; i < program.queues; i += blockDim.x) any |= action(queues()[i]);
    return any;
  }

  // Returns false if the block pauses.
  __device__ bool run() const {
    while (true) {
      bool moved = eachQueue([&](Queue& queue) { return poll(queue); });
      __syncthreads();
      moved |= eachQueue([&](Queue& queue) { return decide(queue); });
      unpackLines();
      __syncthreads();
      if (program.failure != kHealthy || program.doneQueues == program.queues) return true;
      runJobs();
      for (Word i = program.firstUnpack; i != 0; i = queues()[i - 1].nextUnpack) {
        const Queue& queue = queues()[i - 1];
        linesOf(queue, queue.postFormat, queue.postBytes).clear();
      }
      __syncthreads();
      eachQueue([&](Queue& queue) { return publish(queue), false; });
      if (threadIdx.x == 0) program.firstJob = program.firstUnpack = 0;
      if (__syncthreads_or(moved)) {
        if (threadIdx.x == 0) program.idleSince = 0, program.hasMoved = true;
      } else if (!idle()) {
        return false;
      }
    }
  }

  // Unpacks each new LL or LL128 chunk into its slot, where Simple would have put it.
  __device__ void unpackLines() const {
    for (Word i = program.firstUnpack; i != 0; i = queues()[i - 1].nextUnpack) {
      const Queue& queue = queues()[i - 1];
      linesOf(queue, queue.postFormat, queue.postBytes).read(queue.postAddress, [&](Word& since) {
        Word now = nowNanos();
        if (since == 0) since = now;
        if (now - since < kAbortCheckNanos) return false;
        bool late = now - since > launch.timeoutNanos;
        if (!late && !isAborted()) return __nanosleep(kAbortCheckNanos), false;
        fail(late ? kTimeout : kAborted, &queue, nullptr);
        return true;
      });
    }
  }

  __device__ bool isAborted() const {
    return loadRelaxed(&status().abort) != 0 || loadRelaxed(&control().failed) != 0;
  }

  // Handles a round in which nothing happened. Returns false if the block pauses.
  __device__ bool idle() const {
    if (threadIdx.x == 0) program.waitAction = checkWait();
    __syncthreads();
    Word waitAction = program.waitAction;
    if (waitAction == kReport || waitAction == kTimedOut) {
      eachQueue([&](Queue& queue) {
        if (!awaitsPeer(queue)) return false;
        Wait& wait = reinterpret_cast<Wait*>(&status() + 1)[queue.peer];
        storeRelaxed(&wait.nanos, nowNanos() - program.idleSince);
        storeRelaxed(&wait.call, parts()[queue.part].signature[0]);
        if (waitAction == kTimedOut) fail(kTimeout, &queue, nullptr);
        return true;
      });
    }
    return waitAction != kPause;
  }

  __device__ WaitAction checkWait() const {
    Word now = nowNanos();
    if (program.idleSince == 0) {
      program.idleSince = now;
      program.nextAbortCheck = now + least(kAbortCheckNanos, launch.pauseAfterNanos);
      program.nextReport = now + kReportNanos;
    }
    Word waited = now - program.idleSince;
    if (now >= program.nextAbortCheck) {
      program.nextAbortCheck = now + least(kAbortCheckNanos, launch.pauseAfterNanos);
      if (isAborted()) return fail(kAborted, nullptr, nullptr), kContinue;
    }
    if (now >= program.nextReport) {
      program.nextReport = now + kReportNanos;
      if (waited <= launch.timeoutNanos) return kReport;
      // A block that waits for no peer waits for blocks that have not been given a processor.
      if (waited / 2 > launch.timeoutNanos + kReportNanos) fail(kTimeout, nullptr, nullptr);
      return kTimedOut;
    }
    if (waited >= launch.pauseAfterNanos) return kPause;
    __nanosleep(least(waited / 32, kAbortCheckNanos));
    return kContinue;
  }

  // Ends this block, and revokes the zero-copy posts that a failure has left open. The last block
  // of a launch resets the rank's counters for the next launch.
  __device__ void finish() const {
    eachQueue([&](Queue& queue) {
      if (queue.openZeroCopies == 0) return false;
      for (int slot = 0; slot < kSlots; slot++) {
        if (queue.zeroCopies[slot] != 0) Post::revoke(fifo(queue.peerFifo), slot);
      }
      fence(false);
      return true;
    });
    __syncthreads();
    if (threadIdx.x != 0) return;
    storeRelaxed(&control().busy[blockIdx.x], 0);
    if (gridDim.x > 1) {
      fence(true);
      if (add(&control().endedBlocks, 1) != gridDim.x - 1) return;
      storeRelaxed(&control().endedBlocks, 0);
    }
    storeRelaxed(&control().arrivals, 0);
    // A host that waits goes on as soon as it sees the ticket.
    if (launch.pauseAfterNanos != kForEver) fence(false);
    if (launch.ticket != 0) storeRelaxed(&status().endedTicket, launch.ticket);
  }
};

__device__ inline void copyProgram(Pack* target, const Pack* source, Word bytes) {
  for (int i = threadIdx.x; i < bytes / kPackBytes; i += blockDim.x) target[i] = source[i];
}

__global__ void __launch_bounds__(kMaxThreads, kBlocksPerProcessor)
    interpret(const __grid_constant__ Arguments arguments) {
  const Launch& launch = arguments.launch;
  __shared__ Pack shared[kSharedProgramBytes / kPackBytes];
  Control& control = *reinterpret_cast<Control*>(launch.control);
  Word* busy = &control.busy[blockIdx.x];
  Pack* saved = reinterpret_cast<Pack*>(launch.saved + blockIdx.x * launch.programBytes);
  Pack* words = launch.programBytes <= kSharedProgramBytes ? shared : saved;
  Interpreter block{{launch, *reinterpret_cast<Program*>(words)}};
  if (launch.resumes) {
    // All blocks are launched again, even those that ended the program in an earlier launch.
    if (loadRelaxed(busy) == 0) return;
    if (words != saved) copyProgram(words, saved, launch.programBytes);
  } else {
    bool overlaps = threadIdx.x == 0 && exchange(busy, 1) != 0;
    // The last thread copies the least of the program, so it reads the host's abort flag meanwhile.
    bool failed = threadIdx.x == blockDim.x - 1 && block.isAborted();
    if (launch.programBytes <= Word{sizeof arguments.program}) {
      copyProgram(words, arguments.program, launch.programBytes);
    } else {
      copyProgram(words, reinterpret_cast<const Pack*>(launch.program), launch.programBytes);
    }
    __syncthreads();
    if (overlaps || failed) block.fail(failed ? kAborted : kOverlap, nullptr, nullptr);
    block.eachQueue([&](Queue& queue) { return block.bind(queue), false; });
  }
  __syncthreads();
  // A graph may outlive the communicator, and must then touch no connection.
  if (__syncthreads_or(block.program.failure != kHealthy) || block.run()) {
    block.finish();
    return;
  }
  if (threadIdx.x == 0 && exchange(&block.program.hasMoved, 0)) {
    storeRelaxed(&block.status().moved, 1);
  }
  __syncthreads();
  if (words != saved) copyProgram(saved, words, launch.programBytes);
}

}  // namespace jccl
