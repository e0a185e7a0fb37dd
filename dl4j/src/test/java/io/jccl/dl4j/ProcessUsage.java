package io.jccl.dl4j;

import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.management.ObjectName;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.commons.lang3.function.Failable;

/** What this JVM holds, after a collection. */
record ProcessUsage(
    long threads, long descriptors, long directBytes, long heapBytes, long residentBytes)
    implements Serializable {

  static ProcessUsage now() throws IOException {
    collectGarbage();
    return new ProcessUsage(
        field("status", "Threads"),
        openFiles().size(),
        ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
            .mapToLong(BufferPoolMXBean::getMemoryUsed)
            .sum(),
        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
        field("status", "RssAnon") << 10);
  }

  /** The diagnostic command works even where the JVM ignores {@link System#gc}. */
  private static void collectGarbage() {
    Failable.run(
        () ->
            ManagementFactory.getPlatformMBeanServer()
                .invoke(
                    new ObjectName("com.sun.management:type=DiagnosticCommand"),
                    "gcRun",
                    null,
                    null));
  }

  /** From sockets and files alike, since the process began. */
  static long bytesRead() throws IOException {
    return field("io", "rchar");
  }

  private static long field(String file, String name) throws IOException {
    return Files.readAllLines(Path.of("/proc/self", file)).stream()
        .filter(line -> line.startsWith(name + ":"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .findFirst()
        .orElseThrow();
  }

  static List<String> openFiles() throws IOException {
    List<String> targets = new ArrayList<>();
    for (File descriptor : new File("/proc/self/fd").listFiles()) {
      try {
        targets.add(Files.readSymbolicLink(descriptor.toPath()).toString());
      } catch (NoSuchFileException closedMeanwhile) {
        continue;
      }
    }
    return targets;
  }

  /** For a listener on an executor. */
  static void record(String file) throws IOException {
    Files.write(Path.of(file), SerializationUtils.serialize(now()));
  }

  static ProcessUsage recorded(String file) throws IOException {
    return SerializationUtils.deserialize(Files.readAllBytes(Path.of(file)));
  }
}
