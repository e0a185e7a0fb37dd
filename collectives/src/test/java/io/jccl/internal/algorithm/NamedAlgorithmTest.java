package io.jccl.internal.algorithm;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.schedule.Operator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class NamedAlgorithmTest {
  private static final List<Operator> COLUMNS =
      List.of(
          Operator.ALL_REDUCE,
          Operator.REDUCE_SCATTER,
          Operator.ALL_GATHER,
          Operator.REDUCE_SCATTER_V,
          Operator.ALL_GATHER_V,
          Operator.BROADCAST,
          Operator.REDUCE,
          Operator.SCATTER,
          Operator.ALL_TO_ALL);

  @Test
  void theManualHasTheSupportTable() throws IOException {
    List<String> manual = Files.readAllLines(Path.of("../docs/algorithms.md"));
    assertThat(manual).contains("| | " + cells(Operator::toString));
    for (NamedAlgorithm entry : NamedAlgorithm.values()) {
      assertThat(manual)
          .contains(
              "| %s | %s"
                  .formatted(
                      entry,
                      cells(op -> entry.serves(op, 2) ? "2" : entry.serves(op, 1) ? "1" : "-")));
    }
  }

  private static String cells(Function<Operator, String> cell) {
    return COLUMNS.stream().map(cell).collect(Collectors.joining(" | ", "", " |"));
  }

  @ParameterizedTest
  @EnumSource(names = {"ALL_REDUCE", "ALL_TO_ALL"})
  void noAlgorithmIsAnotherUnderANewName(Operator operator) {
    assertThat(
            Arrays.stream(NamedAlgorithm.values())
                .filter(entry -> entry.serves(operator, 1))
                .map(
                    entry ->
                        Flat.of(
                            entry, operator, entry.isAhc() ? List.of(4, 6, 2) : List.of(4, 4, 4)))
                .map(flat -> IntStream.range(0, 12).mapToObj(rank -> flat.sends(rank, 0)).toList()))
        .hasSizeGreaterThan(2)
        .doesNotHaveDuplicates();
  }
}
