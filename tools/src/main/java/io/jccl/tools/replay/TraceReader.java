package io.jccl.tools.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.internal.failure.RankList;
import io.jccl.internal.settings.Settings;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.input.BoundedInputStream;
import org.apache.commons.lang3.StringUtils;

/** Picks the TRACE lines out of logs, whatever else is in them, and sorts them by rank. */
final class TraceReader {
  static final int MAX_MIB = 256;

  private static final long MAX_BYTES = (long) MAX_MIB << 20;
  private static final String MARK = "] JCCL TRACE ";

  /**
   * The search for {@link #LINE} starts this many characters before {@link #MARK}, which is enough
   * for {@code :pid:tid [rank}. Earlier text is ignored, since a job launcher may prefix log lines
   * with anything.
   */
  private static final int ORIGIN_CHARS = 48;

  private static final Pattern LINE =
      Pattern.compile(
          ":(\\d++):\\d++ \\[(\\d{1,5})] JCCL TRACE (\\w{1,32}) #(\\d{1,18}) (.+)", Pattern.DOTALL);

  private final Map<String, NavigableMap<Integer, RankTrace>> communicators = new LinkedHashMap<>();
  private long bytes;

  private TraceReader() {}

  static List<Recording> read(List<Path> files) {
    checkSize(files.stream().mapToLong(file -> file.toFile().length()).sum());
    TraceReader reader = new TraceReader();
    files.forEach(reader::readFile);
    if (reader.communicators.isEmpty()) {
      throw new BadTraceException(
          "found no TRACE line. Run the job with MCCL_DEBUG=TRACE, and give its logs as plain text");
    }
    return reader.communicators.entrySet().stream()
        .map(communicator -> whole(communicator.getKey(), communicator.getValue()))
        .toList();
  }

  private static void checkSize(long bytes) {
    if (bytes > MAX_BYTES) {
      throw new BadTraceException(
          "the files are over the limit of %s MiB in all. Keep only the lines with 'JCCL TRACE'"
                  .formatted(MAX_MIB)
              + ", or those of one communicator");
    }
  }

  private void readFile(Path file) {
    // A pipe has no length until it is read, so the limit is checked while reading too.
    try (BoundedInputStream in =
            BoundedInputStream.builder()
                .setInputStream(Files.newInputStream(file))
                .setMaxCount(MAX_BYTES - bytes + 1)
                .get();
        BufferedReader lines = new BufferedReader(new InputStreamReader(in, UTF_8))) {
      int number = 0;
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        checkSize(bytes + in.getCount());
        readLine(line, new LogLine(file, ++number));
      }
      bytes += in.getCount();
    } catch (IOException e) {
      throw new BadTraceException("cannot read " + file + ": " + e);
    }
  }

  private void readLine(String text, LogLine place) {
    int mark = text.indexOf(MARK);
    if (mark < 0) {
      return;
    }
    Matcher line = LINE.matcher(text);
    if (!line.find(Math.max(0, mark - ORIGIN_CHARS))) {
      throw new BadTraceException(
          place,
          "expected HOST:PID:THREAD [RANK] JCCL TRACE ID #NUMBER CALL, but found "
              + Settings.quote(text));
    }
    try {
      var ranks = communicators.computeIfAbsent(line.group(3), id -> new TreeMap<>());
      int rank = Integer.parseInt(line.group(2));
      String call = line.group(5).strip();
      RankTrace trace = ranks.get(rank);
      if (trace == null) {
        join(ranks, rank, line.group(1), call);
      } else {
        trace.read(Long.parseLong(line.group(4)), call, place);
      }
    } catch (IllegalArgumentException e) {
      throw new BadTraceException(place, String.valueOf(e.getMessage()));
    }
  }

  private static void join(
      NavigableMap<Integer, RankTrace> ranks, int rank, String pid, String call) {
    if (!call.startsWith("join ")) {
      throw new IllegalArgumentException(
          "rank %s has no join line before this one; give its log from the start".formatted(rank));
    }
    RankTrace trace = new RankTrace(rank, pid, new Fields(StringUtils.substringAfter(call, ' ')));
    int size = ranks.isEmpty() ? trace.size : ranks.firstEntry().getValue().size;
    if (trace.size != size) {
      throw new IllegalArgumentException(
          "size=%s, but rank %s has size=%s".formatted(trace.size, ranks.firstKey(), size));
    }
    ranks.put(rank, trace);
  }

  private static Recording whole(String id, NavigableMap<Integer, RankTrace> ranks) {
    int size = ranks.firstEntry().getValue().size;
    if (ranks.size() < size) {
      BitSet missing = new BitSet();
      missing.set(0, size);
      ranks.keySet().forEach(missing::clear);
      throw new BadTraceException(
          "the files have no line of %s of communicator %s, which has %s. Give every rank's log"
              .formatted(RankList.of(missing), id, size));
    }
    return new Recording(id, List.copyOf(ranks.values()));
  }
}
