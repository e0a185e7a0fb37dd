package io.jccl.tools.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Damages good inputs at seeded random places. */
class ParsersTest {
  private static final int ROUNDS = Boolean.getBoolean("jccl.test.long") ? 5_000 : 500;

  /** Kryo's largest lengths, numbers at the edges of their types, and control characters. */
  private static final List<String> AWKWARD =
      List.of(
          "\u00ff\u00ff\u00ff\u00ff\u0007",
          "\u00ff\u00ff\u00ff\u003f",
          "\u0080\u0080\u0080\u0020",
          "2147483648",
          "99999999999999999999",
          "-1",
          "\u001b[2J",
          "\u0000",
          "\n",
          "%s");

  @ParameterizedTest
  @EnumSource
  void anyInputIsAcceptedOrRefusedInBoundedMemory(Parser parser) throws Exception {
    List<String> samples =
        parser.samples().stream().map(bytes -> new String(bytes, ISO_8859_1)).toList();
    Random random = new Random(parser.name().hashCode());
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
      byte[] input = damaged(samples, random).getBytes(ISO_8859_1);
      try {
        accepted += parser.accepts(input) ? 1 : 0;
      } catch (Throwable e) {
        throw new AssertionError("round " + round + ": " + HexFormat.of().formatHex(input), e);
      }
    }
    assertThat(accepted).as("inputs accepted").isBetween(1, ROUNDS - 1);
  }

  private static String damaged(List<String> samples, Random random) {
    StringBuilder text = new StringBuilder(anyOf(samples, random));
    for (int edits = 1 + random.nextInt(3); edits > 0; edits--) {
      int at = random.nextInt(text.length() + 1);
      String other = anyOf(samples, random);
      int from = random.nextInt(other.length());
      String piece = other.substring(from, Math.min(other.length(), from + random.nextInt(20)));
      switch (random.nextInt(6)) {
        case 0 -> text.replace(at, at + 1, Character.toString(random.nextInt(256)));
        case 1 -> text.replace(at, at + 1, anyOf(AWKWARD, random));
        case 2 -> text.delete(at, at + random.nextInt(8));
        case 3 -> text.insert(at, piece);
        case 4 -> text.insert(at, piece.repeat(random.nextInt(300)));
        default -> text.setLength(at);
      }
    }
    return text.toString();
  }

  private static String anyOf(List<String> choices, Random random) {
    return choices.get(random.nextInt(choices.size()));
  }
}
