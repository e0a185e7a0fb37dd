// Changes the process's environment while other threads read it. `setenv` cannot: it may free the
// array that a `getenv` is walking. So `environ` is pointed at a changed copy, and nothing that it
// ever pointed at is freed. Equal copies are shared, which bounds the memory.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <string>
#include <vector>

namespace jccl {

template <typename T>
T& interned(const T& value) {
  static auto& kept = *new std::list<T>;
  auto equal = std::find(kept.begin(), kept.end(), value);
  return equal != kept.end() ? *equal : kept.emplace_back(value);
}

inline const char* readVariable(const char* name) { return std::getenv(name); }

// Only one thread at a time may call this. A null value removes the variable.
inline void writeVariable(const char* name, const char* value) {
  std::string prefix = std::string(name) + '=';
  std::vector<char*> entries;
  for (char** entry = environ; entry && *entry; entry++) {
    if (std::strncmp(*entry, prefix.c_str(), prefix.size()) != 0) entries.push_back(*entry);
  }
  if (value) entries.push_back(interned(prefix + value).data());
  entries.push_back(nullptr);
  __atomic_store_n(&environ, interned(entries).data(), __ATOMIC_RELEASE);
}

}  // namespace jccl
