package io.jccl.ml.internal.rows;

import io.jccl.ml.internal.rows.InputLayout.Output;
import io.jccl.training.internal.rows.Batch;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds out which lengths a model takes in its sequences, and which of its outputs follow their
 * steps.
 */
final class SequenceLengths {
  private final Trials trials;
  private final List<int[]> outputShapes;

  /** This gives the input whose steps each output follows, or -1. */
  private final int[] stepsOf;

  /** This says, by input, why a sequence must be as long as in the first row. */
  private final Map<Integer, String> fixed = new TreeMap<>();

  private final List<Integer> equallyLong;

  /** The shapes are those of the outputs for the first row's lengths. */
  SequenceLengths(Trials trials, List<int[]> outputShapes) {
    this.trials = trials;
    this.outputShapes = outputShapes;
    stepsOf = new int[outputShapes.size()];
    Arrays.fill(stepsOf, -1);
    for (int i = 0; i < trials.firstLengths().length; i++) {
      int input = i;
      if (trials.format().inputs().get(input).isSequence()) {
        vary(List.of(input)).ifPresent(cause -> fixed.put(input, cause));
      }
    }
    List<Integer> rest = List.copyOf(fixed.keySet());
    boolean varyTogether =
        rest.size() > 1
            && rest.stream().map(this::firstLength).distinct().count() == 1
            && vary(rest).isEmpty();
    equallyLong = varyTogether ? rest : List.of();
    fixed.keySet().removeAll(equallyLong);
  }

  private int firstLength(int input) {
    return trials.firstLengths()[input];
  }

  /** Returns the inputs that may have any length, as long as it is the same within a row. */
  List<Integer> equallyLong() {
    return equallyLong;
  }

  /** Returns why an input must be as long as in the first row, or null if it need not. */
  @Nullable String fixedLengthCause(int input) {
    return fixed.get(input);
  }

  /**
   * Returns the fewest steps that the model takes in an input. A convolution may need more than
   * one.
   */
  int leastLength(int input) {
    if (fixed.containsKey(input)) {
      return 1;
    }
    List<Integer> inputs = equallyLong.contains(input) ? equallyLong : List.of(input);
    int taken = firstLength(input);
    // Most models take a single step, so the bisection tries that first.
    for (int refused = 0; taken - refused > 1; ) {
      int length = refused == 0 ? 1 : (taken + refused) / 2;
      try (Batch row = trials.zeros(1, trials.lengthsWith(inputs, length))) {
        trials.model().outputs(row);
        taken = length;
      } catch (RuntimeException tooShort) {
        refused = length;
      }
    }
    return taken;
  }

  List<Output> outputs() {
    return IntStream.range(0, stepsOf.length).mapToObj(this::output).toList();
  }

  /** Of a sequence whose length cannot vary, only the sizes show which outputs follow it. */
  private Output output(int index) {
    int[] shape = outputShapes.get(index);
    int input =
        stepsOf[index] >= 0
            ? stepsOf[index]
            : fixed.keySet().stream()
                .filter(each -> shape.length > 1 && shape[0] == firstLength(each))
                .findFirst()
                .orElse(-1);
    return new Output(
        trials.model().outputName(index),
        input < 0 ? shape : Arrays.copyOfRange(shape, 1, shape.length),
        input);
  }

  /**
   * Gives these sequences a step more or, as a model may have a longest length, a step less. Notes
   * the outputs that follow them, and returns why the model takes no other length if it does not.
   */
  private Optional<String> vary(List<Integer> inputs) {
    int first = firstLength(inputs.get(0));
    Optional<String> cause = trials.model().obstacleToAnyLength();
    if (cause.isPresent()) {
      return cause;
    }
    for (int length : first > 1 ? new int[] {first + 1, first - 1} : new int[] {first + 1}) {
      try {
        List<int[]> shapes = trials.shapesOfOutputs(trials.lengthsWith(inputs, length));
        IntStream.range(0, shapes.size())
            .filter(output -> follows(outputShapes.get(output), shapes.get(output), first, length))
            .boxed()
            .toList()
            .forEach(output -> stepsOf[output] = inputs.get(0));
        return Optional.empty();
      } catch (RuntimeException e) {
        cause = Optional.of(String.valueOf(e.getMessage()));
      }
    }
    return cause;
  }

  /**
   * Returns whether an output has changed with its steps, and throws if it has changed otherwise.
   */
  private static boolean follows(int[] before, int[] now, int lengthBefore, int length) {
    if (Arrays.equals(before, now)) {
      return false;
    }
    int[] expected = IntStream.concat(IntStream.of(length), IntStream.of(before).skip(1)).toArray();
    if (before.length == 0
        || before[0] != lengthBefore
        || !Arrays.equals(withoutOnes(now), withoutOnes(expected))) {
      throw new IllegalArgumentException(
          "its output is neither one for a row nor, with the steps first, one for each step");
    }
    return true;
  }

  /** A model may squeeze out any size of 1. */
  static int[] withoutOnes(int[] shape) {
    return IntStream.of(shape).filter(size -> size != 1).toArray();
  }
}
