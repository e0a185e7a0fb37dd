// Part of the stand-in for CUDA: a stream is a thread, and a graph is a list of its work.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "blocks.h"

namespace standin {

using Work = std::function<void()>;
using Lock = std::unique_lock<std::mutex>;

constexpr int kDevices = 3, kResidentBlocks = 8;

struct Graph {
  std::vector<Work> nodes;
  std::vector<std::shared_ptr<void>> objects;
  bool isInvalidated = false;
};

class Stream {
 public:
  const int device;
  // The legacy default stream is blocking, and takes turns with every other stream that is.
  bool isBlocking = false;
  Graph* capture = nullptr;

  explicit Stream(int on) : device(on) {}

  static std::shared_ptr<Stream> start(int device) {
    auto stream = std::make_shared<Stream>(device);
    std::thread([stream] { stream->serve(); }).detach();
    return stream;
  }

  // Queues work and returns its number. Null in the place of work ends the stream's thread.
  int64_t add(Work work) {
    Lock lock(mutex_);
    queue_.push_back(work);
    changed_.notify_all();
    return ++added_;
  }

  int64_t added() { return Lock(mutex_), added_; }
  bool isPast(int64_t number) { return Lock(mutex_), done_ >= number; }

  void await(int64_t number) {
    Lock lock(mutex_);
    changed_.wait(lock, [&] { return done_ >= number; });
  }

 private:
  void serve() {
    auto block = std::make_unique<Block>();
    ownBlock = block.get();
    for (bool open = true; open;) {
      Lock lock(mutex_);
      changed_.wait(lock, [&] { return !queue_.empty(); });
      Work work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      open = work != nullptr;
      if (open) work();
      work = nullptr;
      lock.lock();
      done_++;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Work> queue_;
  int64_t added_ = 0, done_ = 0;
};

// A device's processors hold kResidentBlocks blocks at a time, so kernels that do not fit together
// hang. CUDA does not say when a block starts. So if a test sets CUDA_STAND_IN_BLOCK_GAP_MILLIS,
// each block of a launch starts only that long after the block before it has left.
class Processors {
 public:
  Processors() {
    for (int i = 0; i < kResidentBlocks; i++) idle_.push_back(Stream::start(0));
  }

  void run(unsigned blocks, unsigned threads, const Work& kernel) {
    std::vector<std::pair<std::shared_ptr<Stream>, int64_t>> started;
    const char* gapMillis = getenv("CUDA_STAND_IN_BLOCK_GAP_MILLIS");
    for (unsigned index = 0; index < blocks; index++) {
      if (gapMillis != nullptr && index > 0) {
        started.back().first->await(started.back().second);
        usleep(1000 * atoi(gapMillis));
      }
      Lock lock(mutex_);
      freed_.wait(lock, [&] { return !idle_.empty(); });
      std::shared_ptr<Stream> processor = idle_.back();
      idle_.pop_back();
      Work block = [=, &kernel] {
        blockIdx = index, blockDim = threads, gridDim = blocks;
        Block::own().run(kernel);
        Lock again(mutex_);
        idle_.push_back(processor);
        freed_.notify_all();
      };
      started.emplace_back(processor, processor->add(block));
    }
    for (auto& [processor, number] : started) processor->await(number);
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<std::shared_ptr<Stream>> idle_;
};

}  // namespace standin
