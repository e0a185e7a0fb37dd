// The logger that plugins get. It only queues lines, for Java to fetch: a plugin logs from threads
// that the JVM does not know, with its own locks held, and even after the JVM has ended.
#pragma once

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <deque>
#include <mutex>
#include <string>
#include <utility>

#include "net_plugin_v6.h"

namespace jccl {

struct PluginLog {
  static constexpr size_t kMaxLines = 4096;

  struct Line {
    int level;
    unsigned long subsystems;
    std::string text;
  };

  std::atomic<int> maxLevel{JCCL_LOG_WARN};
  std::mutex mutex;
  std::deque<Line> lines;
  long lost = 0;
};

// The log is never destroyed, since a plugin's destructors may still write to it.
inline PluginLog& pluginLog = *new PluginLog;

inline thread_local char lastWarning[1024];
inline thread_local std::string fetchedText;

inline void logForPlugin(int level, unsigned long subsystems, const char*, int, const char* format,
                         ...) {
  level = level == JCCL_LOG_ABORT ? JCCL_LOG_WARN : level;
  if (level > pluginLog.maxLevel.load(std::memory_order_relaxed)) return;
  char text[sizeof lastWarning];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (level == JCCL_LOG_WARN) std::strcpy(lastWarning, text);
  std::lock_guard<std::mutex> lock(pluginLog.mutex);
  if (pluginLog.lines.size() < PluginLog::kMaxLines) {
    pluginLog.lines.push_back({level, subsystems, text});
  } else {
    pluginLog.lost++;
  }
}

inline void setLogLevel(int level) { pluginLog.maxLevel = level; }

inline const char* takeLogLine(long long* levelAndSubsystems) {
  std::lock_guard<std::mutex> lock(pluginLog.mutex);
  if (pluginLog.lines.empty()) {
    if (pluginLog.lost == 0) return nullptr;
    std::string lost = std::to_string(std::exchange(pluginLog.lost, 0));
    pluginLog.lines.push_back({JCCL_LOG_WARN, 0, lost + " lines came too fast and are lost"});
  }
  PluginLog::Line& line = pluginLog.lines.front();
  levelAndSubsystems[0] = line.level;
  levelAndSubsystems[1] = line.subsystems;
  fetchedText = std::move(line.text);
  pluginLog.lines.pop_front();
  return fetchedText.c_str();
}

inline const char* takeLastWarning() {
  fetchedText = lastWarning;
  lastWarning[0] = 0;
  return fetchedText.c_str();
}

}  // namespace jccl
