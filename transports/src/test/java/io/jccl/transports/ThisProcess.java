package io.jccl.transports;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the kernel says of the test's own JVM. */
public final class ThisProcess {
  private ThisProcess() {}

  public record Segment(long bytes, boolean named) {}

  public record Socket(boolean listens, String address, int port, int fd, long unreadBytes) {}

  public static List<Segment> segments() {
    return lines("/proc/self/maps")
        .filter(line -> line.contains(" /dev/shm/"))
        .map(
            line -> {
              String[] range = line.split("[- ]");
              long bytes = Long.parseLong(range[1], 16) - Long.parseLong(range[0], 16);
              return new Segment(bytes, !line.endsWith("(deleted)"));
            })
        .toList();
  }

  /** Its TCP sockets, with their own ends' addresses in the kernel's hexadecimal. */
  public static List<Socket> sockets() {
    Map<String, Integer> own = new HashMap<>();
    children("/proc/self/fd")
        .forEach(fd -> own.put(target(fd), Integer.valueOf(fd.getFileName().toString())));
    return Stream.concat(lines("/proc/self/net/tcp"), lines("/proc/self/net/tcp6"))
        .map(line -> line.strip().split(" +"))
        .filter(fields -> own.containsKey("socket:[" + fields[9] + "]"))
        .map(
            fields -> {
              String[] end = fields[1].split(":");
              return new Socket(
                  fields[3].equals("0A"),
                  end[0],
                  Integer.parseInt(end[1], 16),
                  own.get("socket:[" + fields[9] + "]"),
                  Long.parseLong(fields[4].split(":")[1], 16));
            })
        .toList();
  }

  /** The cores that each thread may use whose name, cut to 15 characters, starts like this. */
  public static List<String> coresOfThreads(String prefix) {
    return children("/proc/self/task")
        .filter(task -> lines(task + "/comm").anyMatch(name -> name.startsWith(prefix)))
        .map(task -> coresOf(task.toString()))
        .toList();
  }

  public static String coresOf(String task) {
    return lines(task + "/status")
        .filter(line -> line.startsWith("Cpus_allowed_list"))
        .map(line -> line.split("\t")[1])
        .collect(Collectors.joining());
  }

  private static Stream<Path> children(String folder) {
    try (Stream<Path> children = Files.list(Path.of(folder))) {
      return children.toList().stream();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String target(Path link) {
    try {
      return Files.readSymbolicLink(link).toString();
    } catch (IOException closedMeanwhile) {
      return "";
    }
  }

  private static Stream<String> lines(String file) {
    try {
      return Files.readAllLines(Path.of(file)).stream();
    } catch (IOException goneMeanwhile) {
      return Stream.of();
    }
  }
}
