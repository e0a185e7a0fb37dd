// System calls. A failure comes back as minus errno, as from the kernel itself.
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace jccl {

inline const char* errorText(int error) { return std::strerror(error); }

inline int64_t allocateZeroed(int64_t bytes) {
  void* at = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (at == MAP_FAILED) return -errno;
  madvise(at, bytes, MADV_HUGEPAGE);  // Only a hint: a refusal costs speed and nothing else.
  return (int64_t)at;
}

inline void unmap(int64_t address, int64_t bytes) { munmap((void*)address, bytes); }

inline int openFile(const char* path, int flags) {
  int fd = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
  return fd < 0 ? -errno : fd;
}

inline int createNameless(const char* folder) { return openFile(folder, O_TMPFILE | O_EXCL); }

inline int createPrivate(const char* path) { return openFile(path, O_CREAT | O_EXCL); }

inline int openExisting(const char* path) { return openFile(path, 0); }

constexpr int64_t kHugePageBytes = 2 << 20;

// Maps a file at the start of a huge page, since only then can the kernel use huge pages for it.
inline int64_t mapShared(int fd, int64_t bytes) {
  int64_t mapped = (bytes + getpagesize() - 1) & -int64_t(getpagesize());
  void* room =
      mmap(nullptr, mapped + kHugePageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return -errno;
  int64_t before = -(int64_t)room & (kHugePageBytes - 1);
  int64_t at = (int64_t)room + before;
  if (before > 0) munmap(room, before);
  unmap(at + mapped, kHugePageBytes - before);
  int flags = MAP_SHARED | MAP_FIXED | MAP_POPULATE;
  if (mmap((void*)at, bytes, PROT_READ | PROT_WRITE, flags, fd, 0) != MAP_FAILED) return at;
  int error = errno;
  unmap(at, mapped);
  return -error;
}

// This is only a hint. A tmpfs seldom gives huge pages by itself, and Linux before 6.1 lacks
// MADV_COLLAPSE.
inline void adviseHugePages(int64_t address, int64_t bytes) {
  constexpr int kCollapse = 25;
  madvise((void*)address, bytes & -kHugePageBytes, kCollapse);
}

// The pages are reserved now, so a full file system is an error here and not a SIGBUS later.
inline int64_t reserveAndMap(int fd, int64_t bytes) {
  int error;
  do error = posix_fallocate(fd, 0, bytes);
  while (error == EINTR);
  return error != 0 ? -error : mapShared(fd, bytes);
}

// Combines a file's device and inode into a number, which is negative only for an error.
inline int64_t identityOf(const char* path) {
  struct stat file;
  if (stat(path, &file) < 0) return -errno;
  return (uint64_t(file.st_dev) << 40 ^ file.st_ino) & INT64_MAX;
}

// The path may come to name another file at any time, so that is checked before and after opening.
inline int64_t mapIfSame(const char* path, int64_t identity, int64_t bytes) {
  if (identityOf(path) != identity) return -ESTALE;
  int fd = openFile(path, O_NONBLOCK);
  if (fd < 0) return fd;
  int64_t at = mapShared(fd, bytes);
  close(fd);
  if (at < 0 || identityOf(path) == identity) return at;
  unmap(at, bytes);
  return -ESTALE;
}

inline void freePages(int fd, int64_t bytes) {
  fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, bytes + getpagesize());
}

// Populating a private, writable mapping copies its pages at once.
inline void makePrivate(int fd, int64_t mappedAt, int64_t offset, int64_t bytes) {
  int64_t first = offset & -int64_t(getpagesize());
  mmap((void*)(mappedAt + first), offset + bytes - first, PROT_READ | PROT_WRITE,
       MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, fd, first);
}

// One system call reads both ranges, so both come from one process even if its id is reused.
inline int readProcess(int pid, int64_t target, int64_t source, int64_t bytes, int64_t tokenAddress,
                       int64_t token) {
  int64_t found = ~token;
  iovec here[] = {{(void*)target, size_t(bytes)}, {&found, sizeof found}};
  iovec there[] = {{(void*)source, size_t(bytes)}, {(void*)tokenAddress, sizeof found}};
  ssize_t moved = process_vm_readv(pid, here, 2, there, 2, 0);
  if (moved < 0) return -errno;
  if (moved != bytes + ssize_t(sizeof found)) return -EFAULT;
  return found == token ? 0 : -ESRCH;
}

inline int moveToAnotherCore() {
  cpu_set_t allowed;
  int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0) return -errno;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) < 0) return -errno;
  // Linux remembers a mask that was set, and would not widen it when the container gets more cores.
  // So a thread that had no mask of its own gets the full one back.
  cpu_set_t all, granted;
  std::memset(&all, 0xff, sizeof all);
  bool hadNoMask = sched_setaffinity(0, sizeof all, &all) == 0 &&
                   sched_getaffinity(0, sizeof granted, &granted) == 0 &&
                   CPU_EQUAL(&granted, &allowed);
  return hadNoMask || sched_setaffinity(0, sizeof allowed, &allowed) == 0 ? 0 : -errno;
}

inline int bindThread(const long long* mask, int words) {
  return sched_setaffinity(0, words * sizeof *mask, (const cpu_set_t*)mask) == 0 ? 0 : -errno;
}

// With RTLD_NOLOAD the loader searches as always, but runs nothing. It reports an error only if it
// finds no usable file, and not for a library that has merely not been loaded.
inline const char* whyNoLibrary(const char* name) {
  dlerror();
  void* loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (loaded) dlclose(loaded);
  return dlerror();
}

inline int newEventFd() {
  int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  return fd < 0 ? -errno : fd;
}

inline void signalEventFd(int eventFd) { eventfd_write(eventFd, 1); }

inline void awaitSocketsOrEventFd(const int* fds, const int* events, int count, int eventFd) {
  std::vector<pollfd> watched{{eventFd, POLLIN, 0}};
  // A socket that has hung up would end every wait, so one with nothing to wait for is left out.
  for (int i = 0; i < count; i++) {
    if (events[i] != 0) watched.push_back({fds[i], short(events[i]), 0});
  }
  eventfd_t wakeUps;
  if (poll(watched.data(), watched.size(), -1) > 0 && watched[0].revents)
    eventfd_read(eventFd, &wakeUps);
}

inline int duplicate(int fd) {
  int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  return copy < 0 ? -errno : copy;
}

inline void closeDescriptor(int fd) { close(fd); }

inline int setCongestionControl(int fd, const char* name) {
  return setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, std::strlen(name)) < 0 ? -errno : 0;
}

inline int64_t socketCookie(int fd) {
  int64_t cookie = 0;
  socklen_t bytes = sizeof cookie;
  return getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &bytes) < 0 ? -errno : cookie;
}

inline int64_t unacknowledgedMillis(int fd, int64_t cookie) {
  tcp_info info{};
  info.tcpi_snd_wnd = 1;  // Kernels before 5.4 do not fill it in.
  socklen_t bytes = sizeof info;
  if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &bytes) < 0) return -errno;
  if (socketCookie(fd) != cookie) return -EBADF;
  // A reader that is merely slow closes its TCP window and still answers the window probes, so that
  // does not count as waiting.
  bool waits = info.tcpi_probes > 1 || (info.tcpi_unacked > 0 && info.tcpi_snd_wnd > 0);
  return waits ? info.tcpi_last_ack_recv : 0;
}

inline int64_t movedOrError(ssize_t moved) {
  if (moved >= 0) return moved;
  return errno == EAGAIN || errno == EINTR ? 0 : -errno;
}

inline int64_t sendTwo(int fd, int64_t first, int64_t firstBytes, int64_t second,
                       int64_t secondBytes) {
  constexpr int kFlags = MSG_DONTWAIT | MSG_NOSIGNAL;
  if (secondBytes == 0) return movedOrError(send(fd, (void*)first, firstBytes, kFlags));
  iovec parts[] = {{(void*)first, size_t(firstBytes)}, {(void*)second, size_t(secondBytes)}};
  msghdr message{};
  message.msg_iov = parts;
  message.msg_iovlen = 2;
  return movedOrError(sendmsg(fd, &message, kFlags));
}

inline int64_t receive(int fd, int64_t target, int64_t bytes) {
  ssize_t moved = recv(fd, (void*)target, bytes, MSG_DONTWAIT);
  return moved == 0 ? -ENOTCONN : movedOrError(moved);
}

}  // namespace jccl
