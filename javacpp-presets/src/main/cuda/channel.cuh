// One thread block's copy of a program, and the rules of the Java class Dataflow applied to it.
// program.h defines the terms, and interpreter.cuh runs the four phases of a round. A queue belongs
// to one thread, and other threads read what it writes only in a later phase.
#pragma once

#include "lines.cuh"
#include "post.cuh"

namespace jccl {

__device__ inline Word least(Word a, Word b) { return a < b ? a : b; }

__device__ inline Word add(Word* word, Word amount) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(word), amount);
}

__device__ inline Word exchange(Word* word, Word value) {
  return atomicExch(reinterpret_cast<unsigned long long*>(word), value);
}

struct Channel {
  const Launch& launch;
  Program& program;

  __device__ Control& control() const { return *reinterpret_cast<Control*>(launch.control); }
  __device__ Status& status() const { return *reinterpret_cast<Status*>(launch.status); }
  __device__ Part* parts() const { return reinterpret_cast<Part*>(&program + 1); }
  __device__ Queue* queues() const { return reinterpret_cast<Queue*>(parts() + program.parts); }
  __device__ Task* tasks() const { return reinterpret_cast<Task*>(queues() + program.queues); }
  __device__ Operand* operands() const {
    return reinterpret_cast<Operand*>(tasks() + program.tasks);
  }
  __device__ Word* lists() const { return reinterpret_cast<Word*>(operands() + program.operands); }
  __device__ Task& listed(Word index) const { return tasks()[lists()[index]]; }

  __device__ static Fifo* fifo(Word first) { return reinterpret_cast<Fifo*>(first) + blockIdx.x; }

  __device__ static Word slotIndex(const Queue& queue) {
    return blockIdx.x * kSlots + queue.posts % kSlots;
  }

  __device__ static Word slotOf(const Queue& queue) {
    return queue.slots + slotIndex(queue) * (queue.slotBytes + kSlotPadding);
  }

  __device__ static Lines linesOf(const Queue& queue, Word format, Word bytes) {
    return {format == kLl128, queue.lines + slotIndex(queue) * queue.lineBytes, int(bytes)};
  }

  // Records a failure. Only a rank's first failure is reported to the host.
  __device__ __noinline__ void fail(Failure why, const Queue* queue, const Word* theirs) const {
    exchange(&program.failure, why);
    if (exchange(&control().failed, 1) != 0) return;
    if (queue != nullptr) {
      const Word* signature = parts()[queue->part].signature;
      storeRelaxed(&status().peer, queue->peer);
      for (int i = 0; i < 3; i++) {
        storeRelaxed(&status().mine[i], i < 2 ? signature[i] : queue->messageBytes);
        storeRelaxed(&status().theirs[i], theirs == nullptr ? 0 : theirs[i]);
      }
    }
    fence(false);
    storeRelaxed(&status().failure, why);
  }

  // Narrows each task that this queue runs to this channel's part of the task's data.
  __device__ void bind(const Queue& queue) const {
    const Part& part = parts()[queue.part];
    for (int i = 0; i < queue.taskCount; i++) {
      Task& task = listed(queue.taskList + i);
      if (!runs(queue, task)) continue;
      Word start = startOf(task.bytes, blockIdx.x, part.channels);
      task.bytes = startOf(task.bytes, blockIdx.x + 1, part.channels) - start;
      for (int j = 0; j <= task.sourceCount; j++) {
        Operand& operand = operands()[task.operand + j];
        if (operand.place == kUser) operand.base += start;
        if (operand.place == kScratch) {
          operand.base += launch.scratch + blockIdx.x * launch.scratchBytes;
        }
      }
    }
  }

  // Returns where a channel's part starts. It is a multiple of 128 bytes, to keep the alignment.
  __device__ static Word startOf(Word bytes, Word channel, Word channels) {
    return channel >= channels ? bytes : bytes * channel / channels & -128;
  }

  // Whether this queue runs the task. A task that reads from several peers is in the queue of each,
  // and the first of those queues runs it.
  __device__ bool runs(const Queue& queue, const Task& task) const {
    for (int i = 1; queue.role == kReceive && i <= task.sourceCount; i++) {
      const Operand& source = operands()[task.operand + i];
      if (source.place == kWire) return queues() + source.base == &queue;
    }
    return true;
  }

  // Phase 1 reads the peer's posts and acknowledgements. It returns whether anything changed.
  __device__ bool poll(Queue& queue) const {
    bool changed = queue.phase == kWaiting && start(queue);
    if (queue.phase != kRunning) return changed;
    if (queue.role == kSend && awaitsAck(queue)) changed |= takeAcks(queue);
    findCurrentTask(queue);
    if (queue.current == kNothing && !queue.needsEmptyPost && queue.openZeroCopies == 0) {
      if (queue.role != kLocal) storeRelaxed(cursorOf(queue), queue.posts);
      queue.phase = kEnding;
      return true;
    }
    return (queue.role == kReceive && !queue.holdsPost && takePost(queue)) || changed;
  }

  __device__ static bool awaitsAck(const Queue& queue) {
    return queue.openZeroCopies > 0 || !hasRoom(queue);
  }

  // Reads the acknowledgements, and returns whether any of them completed a zero-copy post.
  __device__ bool takeAcks(Queue& queue) const {
    Word openBefore = queue.openZeroCopies;
    for (Word acks = loadAcquire(&fifo(queue.ownFifo)->acks); queue.acks < acks; queue.acks++) {
      Word& entry = queue.zeroCopies[queue.acks % kSlots];
      if (entry == 0) continue;
      tasks()[entry >> 32].doneBytes += uint32_t(entry);
      entry = 0;
      queue.openZeroCopies--;
    }
    return queue.openZeroCopies != openBefore;
  }

  __device__ static Word* cursorOf(const Queue& queue) {
    Fifo* own = fifo(queue.ownFifo);
    return queue.role == kSend ? &own->sent : &own->received;
  }

  // Starts a queue if the calls before its own have ended. A call may read what any channel wrote
  // in an earlier collective, so it waits for all channels.
  __device__ bool start(Queue& queue) const {
    const Part& part = parts()[queue.part];
    if ((part.after != kNothing && parts()[part.after].openQueues > 0) ||
        (part.follows > 0 && loadAcquire(&control().arrivals) < part.follows * gridDim.x)) {
      return false;
    }
    queue.phase = blockIdx.x < part.channels ? kRunning : kEnding;
    if (queue.phase == kRunning && queue.role != kLocal) {
      queue.posts = loadRelaxed(cursorOf(queue));
      if (queue.role == kSend) queue.acks = loadAcquire(&fifo(queue.ownFifo)->acks);
    }
    for (int i = 0; i < queue.taskCount; i++) {
      Word bytes = listed(queue.taskList + i).bytes;
      if (bytes > queue.longestBytes) queue.longestBytes = bytes;
    }
    // A connection with no data still carries one post, so that the signatures are compared.
    queue.needsEmptyPost = queue.role != kLocal && queue.longestBytes == 0;
    return true;
  }

  __device__ void findCurrentTask(Queue& queue) const {
    Word pieceBytes = parts()[queue.part].pieceBytes;
    while (queue.passStart < queue.longestBytes) {
      queue.current = lists()[queue.taskList + queue.next];
      const Task& task = tasks()[queue.current];
      if (task.movedBytes < least(task.bytes, queue.passStart + pieceBytes)) return;
      if (++queue.next == queue.taskCount) {
        queue.next = 0;
        queue.passStart += pieceBytes;
      }
    }
    queue.current = kNothing;
  }

  __device__ bool takePost(Queue& queue) const {
    Post post;
    if (!post.read(fifo(queue.ownFifo), queue.posts)) return false;
    const Word* signature = parts()[queue.part].signature;
    if (post.signature[0] != signature[0] || post.signature[1] != signature[1] ||
        post.signature[2] != queue.messageBytes) {
      Word theirs[] = {post.signature[0], post.signature[1], post.signature[2]};
      fail(kMismatch, &queue, theirs);
      return false;
    }
    queue.holdsPost = true;
    queue.postFormat = post.format;
    queue.postAddress = post.start + (post.format == kZeroCopy ? 0 : slotOf(queue));
    queue.postBytes = post.bytes;
    if (post.format == kLl || post.format == kLl128) {
      queue.nextUnpack = exchange(&program.firstUnpack, &queue - queues() + 1);
    }
    return true;
  }

  // Phase 2 finds the queue's job: the bytes that it can move in this round. It returns whether
  // there is any work.
  __device__ bool decide(Queue& queue) const {
    if (queue.phase == kEnding) end(queue);
    if (queue.phase != kRunning) return false;
    if (queue.role == kSend && !hasRoom(queue)) return false;
    if (queue.current == kNothing) {
      return queue.needsEmptyPost && (queue.role == kSend || queue.holdsPost);
    }
    Task& task = tasks()[queue.current];
    // A queue's tasks are done in their order, and a copy is done as soon as it is posted.
    if (queue.openZeroCopies > 0 && !task.zeroCopy) return false;
    Word bytes = runs(queue, task) ? readyBytes(queue, task) : 0;
    Operand* first = operands() + task.operand;
    for (int i = 1; i <= task.sourceCount; i++) {
      if (first[i].place != kWire) continue;
      const Queue& source = queues()[first[i].base];
      bool hasData = source.holdsPost && source.current == queue.current;
      bytes = least(bytes, hasData ? source.postBytes : 0);
    }
    if (bytes <= 0) return false;
    Word pieceBytes = parts()[queue.part].pieceBytes;
    for (int i = 0; i <= task.sourceCount; i++) {
      Operand& operand = first[i];
      if (operand.place != kWire) {
        Word mask = operand.place == kScratch ? 2 * pieceBytes - 1 : -1;
        operand.at = operand.base + (task.movedBytes & mask);
      } else if (i > 0) {
        operand.at = queues()[operand.base].postAddress;
        queues()[operand.base].takenBytes = bytes;
      }
    }
    if (queue.role == kSend) {
      queue.postFormat = task.zeroCopy ? kZeroCopy : queue.format;
      if (task.zeroCopy) {
        queue.jobBytes = bytes;
        return true;
      }
      bytes = least(bytes, queue.slotBytes);
      if (queue.format != kSimple) {
        bytes = least(bytes, Lines::capacity(queue.format, queue.lineBytes));
      }
      first[0].at = slotOf(queue) + first[1].at % kPackBytes;
    }
    queue.jobBytes = bytes;
    queue.nextJob = exchange(&program.firstJob, &queue - queues() + 1);
    return true;
  }

  __device__ static bool hasRoom(const Queue& queue) { return queue.posts - queue.acks < kSlots; }

  __device__ void end(Queue& queue) const {
    Part& part = parts()[queue.part];
    queue.phase = kDone;
    add(&program.doneQueues, 1);
    if (add(&part.openQueues, -1) == 1 && part.isFollowed) {
      fence(true);
      add(&control().arrivals, 1);
    }
  }

  __device__ Word readyBytes(const Queue& queue, const Task& task) const {
    // An empty task is done from the start, so the next one must wait for the task before that.
    for (Word before = task.turnBefore; before != kNothing; before = tasks()[before].turnBefore) {
      if (tasks()[before].doneBytes < tasks()[before].bytes) return 0;
      if (tasks()[before].bytes > 0) break;
    }
    Word pieceBytes = parts()[queue.part].pieceBytes;
    Word limit = least(task.bytes, queue.passStart + pieceBytes);
    for (int i = 0; i < task.predecessorCount; i++) {
      limit = least(limit, listed(task.list + i).doneBytes);
    }
    for (int i = 0; i < task.scratchUserCount; i++) {
      const Task& user = listed(task.list + task.predecessorCount + i);
      if (user.doneBytes < queue.passStart - pieceBytes) return 0;
    }
    return limit - task.movedBytes;
  }

  // Phase 3 runs all jobs with all threads. Each job starts at the warp after the last one that the
  // previous job used, so that small jobs run side by side.
  __device__ void runJobs() const {
    int threads = blockDim.x;
    int thread = threadIdx.x;
    for (Word job = program.firstJob; job != 0; job = queues()[job - 1].nextJob) {
      const Queue& queue = queues()[job - 1];
      const Task& task = tasks()[queue.current];
      const Part& part = parts()[queue.part];
      const Operand* first = operands() + task.operand;
      int bytes = queue.jobBytes;
      if (queue.role == kSend && queue.format != kSimple) {
        linesOf(queue, queue.format, bytes).write(first[1].at);
      } else if (task.averages || task.sourceCount > 1 || first[0].at != first[1].at) {
        int sources = task.sourceCount, type = part.type;
        int reduction = task.averages ? Word{kAverage} : part.reduction;
        int input = task.input, divisor = task.divides ? program.ranks : 1;
        Fold{first, sources, bytes, type, reduction, input, divisor, launch.sparesCache != 0}.run(
            thread);
        thread = (thread - ((bytes / kPackBytes + 31) & -32)) & (threads - 1);
      }
    }
  }

  // Phase 4 posts what was sent, and acknowledges what was consumed.
  __device__ void publish(Queue& queue) const {
    if (queue.phase != kRunning) return;
    if (queue.role == kSend && (queue.jobBytes > 0 || (queue.needsEmptyPost && hasRoom(queue)))) {
      post(queue);
    } else if (queue.role == kReceive && queue.holdsPost) {
      consume(queue);
    }
    if (queue.jobBytes > 0) {
      Task& task = tasks()[queue.current];
      task.movedBytes += queue.jobBytes;
      if (!task.zeroCopy) task.doneBytes += queue.jobBytes;
    }
    queue.jobBytes = 0;
  }

  __device__ void post(Queue& queue) const {
    const Word* signature = parts()[queue.part].signature;
    Post post{{signature[0], signature[1], queue.messageBytes}, kSimple, 0, queue.jobBytes};
    if (!queue.needsEmptyPost) {
      const Task& task = tasks()[queue.current];
      Word source = operands()[task.operand + 1].at;
      post.format = queue.postFormat;
      post.start = task.zeroCopy ? source + task.peerShift : source % kPackBytes;
      if (task.zeroCopy) {
        queue.zeroCopies[queue.posts % kSlots] = queue.current << 32 | queue.jobBytes;
        queue.openZeroCopies++;
      }
    }
    if (post.format == kSimple || post.format == kZeroCopy) fence(launch.staysOnDevice);
    post.write(fifo(queue.peerFifo), queue.posts++);
    queue.needsEmptyPost = false;
  }

  __device__ void consume(Queue& queue) const {
    queue.postAddress += queue.takenBytes;
    queue.postBytes -= queue.takenBytes;
    queue.takenBytes = 0;
    if (queue.postBytes > 0) return;
    fence(launch.staysOnDevice);
    if (queue.postFormat == kZeroCopy && Post::isRevoked(fifo(queue.ownFifo), queue.posts)) {
      fail(kRevoked, &queue, nullptr);
    }
    storeRelaxed(&fifo(queue.peerFifo)->acks, ++queue.posts);
    queue.holdsPost = false;
    queue.needsEmptyPost = false;
  }

  __device__ static bool awaitsPeer(const Queue& queue) {
    return queue.phase == kRunning &&
           (queue.role == kSend ? awaitsAck(queue) : queue.role == kReceive && !queue.holdsPost);
  }
};

}  // namespace jccl
