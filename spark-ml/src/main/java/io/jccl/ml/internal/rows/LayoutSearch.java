package io.jccl.ml.internal.rows;

import io.jccl.ElementType;
import io.jccl.ml.internal.rows.ModelProbe.InputData;
import io.jccl.ml.internal.rows.ModelProbe.InputOption;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.rows.TensorFormat;
import io.jccl.training.internal.rows.TensorFormat.Steps;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/** Finds the shapes and types in which a model takes its inputs, by running it on rows of zeros. */
final class LayoutSearch {
  /**
   * The search stops after this many trials, since the combinations grow exponentially with the
   * inputs.
   */
  private static final int MAX_TRIALS = 1024;

  /** One input's columns, with their shapes in the first row. */
  record Source(String input, List<NumericColumn> columns, List<int[]> shapes, InputData data) {}

  private record Failure(List<InputOption> choice, RuntimeException cause) {}

  private final List<Source> sources;
  private final ModelProbe model;
  private final List<List<InputOption>> options;
  private final List<Failure> failures = new ArrayList<>();
  private List<InputOption> chosen = List.of();
  private List<int[]> outputShapes = List.of();

  LayoutSearch(List<Source> sources, ModelProbe model) {
    this.sources = sources;
    this.model = model;
    options = sources.stream().map(each -> model.optionsFor(each.input, each.data)).toList();
  }

  /** Throws IllegalArgumentException with the cause, if the model takes the inputs in no way. */
  InputLayout run() {
    // Inputs of one kind usually go in alike, so those combinations come first.
    List<Object> kinds =
        sources.stream()
            .<Object>map(
                each -> List.of(each.data.source(), each.data.shape().length, each.data.integers()))
            .toList();
    int[] alike = kinds.stream().mapToInt(kinds::indexOf).toArray();
    int[] separate = IntStream.range(0, alike.length).toArray();
    if (!choose(alike) && (Arrays.equals(alike, separate) || !choose(separate))) {
      throw refusal();
    }
    return layout();
  }

  /**
   * Tries combinations until the model takes one.
   *
   * @param leaders gives, for each input, the first of those that are to have the same option
   */
  private boolean choose(int[] leaders) {
    int[] picks = new int[leaders.length];
    for (int trial = 0; trial < MAX_TRIALS; trial++) {
      chosen =
          IntStream.range(0, picks.length)
              .mapToObj(
                  i -> options.get(i).get(Math.min(picks[leaders[i]], options.get(i).size() - 1)))
              .toList();
      try {
        Trials trials = trials();
        outputShapes = trials.shapesOfOutputs(trials.firstLengths());
        if (trials.format().hasSequences()) {
          trials.requireIndependentRows();
        }
        return true;
      } catch (RuntimeException e) {
        failures.add(new Failure(chosen, e));
      }
      int last = picks.length - 1;
      while (last >= 0 && (leaders[last] != last || picks[last] + 1 == options.get(last).size())) {
        picks[last--] = 0;
      }
      if (last < 0) {
        break;
      }
      picks[last]++;
    }
    return false;
  }

  private Trials trials() {
    int count = sources.size();
    return new Trials(
        model,
        RowFormat.ofInputs(
            IntStream.range(0, count).mapToObj(i -> formatOf(i, chosen.get(i).type())).toList()),
        IntStream.range(0, count)
            .map(i -> chosen.get(i).isSequence() ? sources.get(i).data.shape()[0] : 1)
            .toArray());
  }

  private TensorFormat formatOf(int input, ElementType type) {
    InputOption option = chosen.get(input);
    return new TensorFormat(
        sources.get(input).input,
        option.shape(),
        type,
        option.isSequence() ? Steps.EVERY : Steps.NONE);
  }

  private InputLayout layout() {
    Trials trials = trials();
    var lengths = new SequenceLengths(trials, outputShapes);
    List<InputColumns> inputs = new ArrayList<>();
    try (Batch row = trials.zeros(1, trials.firstLengths())) {
      for (int i = 0; i < sources.size(); i++) {
        inputs.add(
            columnsOf(
                i, model.idRanges(row, i), lengths.leastLength(i), lengths.fixedLengthCause(i)));
      }
    }
    return new InputLayout(inputs, lengths.equallyLong(), lengths.outputs());
  }

  private InputColumns columnsOf(
      int input, @Nullable IdRange[] ids, int leastLength, @Nullable String fixedLengthCause) {
    Source source = sources.get(input);
    InputOption option = chosen.get(input);
    boolean idsNeedDoubles =
        option.type() == ElementType.FLOAT32
            && Stream.of(ids)
                .anyMatch(
                    id -> id != null && id.most() > IdRange.largestExactIn(ElementType.FLOAT32));
    return new InputColumns(
        source.columns,
        source.shapes,
        formatOf(input, idsNeedDoubles ? ElementType.FLOAT64 : option.type()),
        option.movesChannelsLast(),
        model.type(),
        ids,
        leastLength,
        ids.length > NumericColumn.sizeOf(option.shape())
            ? "each position has ids of its own"
            : fixedLengthCause);
  }

  /** Gives the causes of the likeliest two ways, leaving out those that only had a wrong type. */
  private IllegalArgumentException refusal() {
    List<Failure> informative =
        failures.stream().filter(each -> !model.isAboutType(each.cause)).toList();
    List<Failure> shown = informative.isEmpty() ? failures : informative;
    String what =
        sources.stream()
            .map(
                each ->
                    "the %d features of %s"
                        .formatted(
                            each.data.size(),
                            ColumnNames.quote(
                                each.columns.stream().map(NumericColumn::name).toList())))
            .collect(Collectors.joining(" and "));
    String ways =
        shown.stream()
            .map(this::describe)
            .distinct()
            .limit(2)
            .collect(Collectors.joining("\nNor "));
    String advice =
        failures.size() < MAX_TRIALS
            ? ""
            : "\nThere are too many ways to try them all. Give the columns of ids a type of whole numbers, and the others one of floats.";
    return new IllegalArgumentException(
        "The network does not take %s %s%s".formatted(what, ways, advice), shown.get(0).cause);
  }

  private String describe(Failure failure) {
    String shapes =
        IntStream.range(0, sources.size())
            .mapToObj(
                i -> {
                  InputOption option = failure.choice.get(i);
                  int[] shape = option.shape();
                  return Arrays.toString(
                      option.isSequence()
                          ? ArrayUtils.insert(0, shape, sources.get(i).data.shape()[0])
                          : shape);
                })
            .collect(Collectors.joining(" and "));
    return "in the input shape %s: %s".formatted(shapes, failure.cause.getMessage());
  }
}
