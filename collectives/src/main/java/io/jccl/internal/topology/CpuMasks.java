package io.jccl.internal.topology;

import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** Reads and writes sets of cores in Linux's two notations, the mask and the list. */
public final class CpuMasks {
  private static final Pattern RANGE = Pattern.compile("([0-9]{1,5})(?:-([0-9]{1,5}))?");

  private CpuMasks() {}

  /** Reads hexadecimal words of 32 bits, highest first: {@code ff,0000000f}. */
  static BitSet parse(String mask) {
    StringBuilder digits = new StringBuilder();
    for (String word : StringUtils.split(mask, ',')) {
      digits.append(StringUtils.leftPad(word, 8, '0'));
    }
    digits.reverse();
    BitSet cores = new BitSet();
    for (int core = 0; core < 4 * digits.length(); core++) {
      cores.set(core, (Character.digit(digits.charAt(core / 4), 16) >> (core % 4) & 1) == 1);
    }
    return cores;
  }

  static String format(BitSet cores) {
    Deque<String> words = new ArrayDeque<>();
    for (int first = 0; first < cores.length(); first += Integer.SIZE) {
      long[] word = cores.get(first, first + Integer.SIZE).toLongArray();
      words.addFirst("%08x".formatted(word.length == 0 ? 0 : word[0]));
    }
    return String.join(",", words);
  }

  /** Reads {@code 0-3,8}. */
  static BitSet parseList(String list) {
    BitSet cores = new BitSet();
    RANGE
        .matcher(list)
        .results()
        .forEach(
            range ->
                cores.set(
                    Integer.parseInt(range.group(1)),
                    Integer.parseInt(range.group(range.group(2) == null ? 1 : 2)) + 1));
    return cores;
  }

  /** Writes {@code 0-3,8}. */
  public static String formatList(BitSet cores) {
    StringJoiner ranges = new StringJoiner(",");
    int first = cores.nextSetBit(0);
    while (first >= 0) {
      int end = cores.nextClearBit(first);
      ranges.add(end == first + 1 ? String.valueOf(first) : first + "-" + (end - 1));
      first = cores.nextSetBit(end);
    }
    return ranges.toString();
  }

  static BitSet common(BitSet one, BitSet other) {
    BitSet both = (BitSet) one.clone();
    both.and(other);
    return both;
  }
}
