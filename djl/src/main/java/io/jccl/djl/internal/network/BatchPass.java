package io.jccl.djl.internal.network;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import io.jccl.ElementType;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.BatchTensor;
import io.jccl.training.internal.rows.Hashes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a network on a batch, so that no padding changes a result. A network that is told of the
 * padding of its sequences runs once. Any other runs once for each group of rows whose sequences
 * are equally long, and so never sees padding.
 *
 * <p>It makes tensors, so use it in a {@link TensorScope}.
 */
public final class BatchPass {
  private final OpenNetwork network;
  private final ForwardSignature signature;
  private final List<BatchTensor> inputs;
  private final int rows;
  private final NDManager manager;

  /**
   * What the network returns.
   *
   * @param outputs each has an entry for each row
   */
  public record Result(NDList outputs, NDList state) {}

  public BatchPass(OpenNetwork network, Batch batch, NDManager manager) {
    this.network = network;
    signature = network.signature();
    inputs = batch.inputs();
    rows = batch.rows();
    this.manager = manager;
  }

  /** Returns a tensor on the batch's own memory. */
  public static NDArray viewOf(BatchTensor tensor, NDManager manager) {
    DataType type =
        tensor.format().type() == ElementType.FLOAT32 ? DataType.FLOAT32 : DataType.FLOAT64;
    return manager.create(tensor.bytes(), new Shape(tensor.shape()), type);
  }

  /** Runs the network on whole sequences. The seed decides all that is random, such as dropout. */
  public NDList outputs(boolean training, long seed) {
    List<int[]> groups = groupsOfEqualLengths();
    if (groups.size() == 1) {
      return run(null, new NDList(), training, seed).outputs;
    }
    List<NDList> byGroup = new ArrayList<>();
    for (int[] group : groups) {
      byGroup.add(run(group, new NDList(), training, Hashes.of(seed, group[0])).outputs);
    }
    long[] places = new long[rows];
    int[] order = groups.stream().flatMapToInt(IntStream::of).toArray();
    for (int place = 0; place < rows; place++) {
      places[order[place]] = place;
    }
    var joined = new NDList();
    for (int i = 0; i < byGroup.get(0).size(); i++) {
      int output = i;
      NDArray all = padAndJoin(byGroup.stream().map(each -> each.get(output)).toList());
      joined.add(all.get(new NDIndex("{}", manager.create(places))));
    }
    return joined;
  }

  /**
   * Runs the network on a segment of truncated backpropagation. A recurrent network's outputs do
   * not depend on the padding that follows them.
   *
   * @param state is empty for the first segment
   */
  public Result segment(NDList state, boolean training, long seed) {
    return run(null, state, training, seed);
  }

  private static NDArray padAndJoin(List<NDArray> parts) {
    long longest = parts.stream().mapToLong(part -> part.size() / part.size(0)).max().orElseThrow();
    return NDArrays.concat(new NDList(parts.stream().map(part -> padded(part, longest)).toList()));
  }

  /**
   * Returns an output as rows of this length. A row's steps come first, so zeros at the end of its
   * flat values pad its sequence.
   */
  public static NDArray padded(NDArray output, long rowLength) {
    NDArray flat = output.reshape(output.size(0), -1);
    Shape missing = new Shape(flat.size(0), rowLength - flat.size(1));
    return missing.size() == 0
        ? flat
        : flat.concat(flat.getManager().zeros(missing, flat.getDataType()), 1);
  }

  /**
   * Groups the rows so that, within a group, no sequence has padding that the network is not told
   * of. The lengths or the mask of one sequence also tell of any other that is equally long in
   * every row.
   */
  private List<int[]> groupsOfEqualLengths() {
    List<List<Integer>> told =
        signature.arguments().stream()
            .filter(name -> inputNamed(name) == null)
            .map(name -> lengthsOf(sequenceOf(name)))
            .toList();
    List<List<Integer>> untold =
        inputs.stream()
            .filter(BatchTensor::needsMask)
            .map(this::lengthsOf)
            .filter(each -> !told.contains(each))
            .toList();
    Map<List<Integer>, List<Integer>> groups = new LinkedHashMap<>();
    for (int i = 0; i < rows; i++) {
      int row = i;
      groups
          .computeIfAbsent(
              untold.stream().map(each -> each.get(row)).toList(), key -> new ArrayList<>())
          .add(row);
    }
    return groups.values().stream()
        .map(group -> group.stream().mapToInt(row -> row).toArray())
        .toList();
  }

  private List<Integer> lengthsOf(BatchTensor tensor) {
    return IntStream.range(0, rows).mapToObj(tensor::length).toList();
  }

  private @Nullable BatchTensor inputNamed(String name) {
    return inputs.stream()
        .filter(input -> input.format().name().equals(name))
        .findFirst()
        .orElse(null);
  }

  /** Returns the sequence whose padding an argument tells of. */
  private BatchTensor sequenceOf(String argument) {
    String name = Objects.requireNonNull(signature.paddingOf(argument)).input();
    return inputs.stream()
        .filter(
            input ->
                input.format().isSequence() && (name == null || input.format().name().equals(name)))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "its argument %s needs a column of sequences".formatted(argument)));
  }

  /** Runs the network on the rows that the group lists, or on all if it is null. */
  private Result run(int @Nullable [] group, NDList state, boolean training, long seed) {
    var arguments = new NDList();
    for (String name : signature.arguments()) {
      BatchTensor input = inputNamed(name);
      arguments.add(input == null ? lengthsOrMask(name, group) : valuesOf(input, group));
    }
    for (NDArray tensor : state) {
      // DJL joins the tensors that have this name into one tuple.
      tensor.setName(signature.isStateOneTuple() ? "state()" : "state");
      arguments.add(tensor);
    }
    NDList results = network.run(arguments, training, seed);
    int count = results.size() - signature.stateTensors();
    if (count < 1) {
      throw new IllegalArgumentException(
          "it takes a state, so it must return its outputs and then the new state");
    }
    int groupRows = group == null ? rows : group.length;
    var outputs = new NDList();
    results.subList(0, count).forEach(output -> outputs.add(withRows(output, groupRows)));
    return new Result(outputs, results.subNDList(count));
  }

  private static NDArray withRows(NDArray output, int rows) {
    if (!output.isScalar() && output.size(0) == rows) {
      return output;
    }
    if (rows > 1) {
      throw new IllegalArgumentException(
          "each tensor that it returns must have an entry for each row, but for %d rows it returns %s"
              .formatted(rows, output.getShape()));
    }
    // A network that ends in squeeze() drops the rows' dimension too, if there is one row.
    return output.expandDims(0);
  }

  private int stepsOf(BatchTensor tensor, int @Nullable [] group) {
    return group == null
        ? tensor.steps()
        : IntStream.of(group).map(tensor::length).max().orElseThrow();
  }

  private NDArray valuesOf(BatchTensor input, int @Nullable [] group) {
    NDArray values = viewOf(input, manager);
    if (group != null) {
      if (input.format().isSequence()) {
        values = values.get(":, :{}", stepsOf(input, group));
      }
      values =
          values.get(
              new NDIndex("{}", manager.create(IntStream.of(group).asLongStream().toArray())));
    }
    return values.toType(
        input.format().type() == ElementType.INT64 ? DataType.INT64 : network.type(), false);
  }

  /**
   * Returns the value of an argument that tells of padding. A row that has ended before a segment
   * counts as one step long, since PyTorch can pack no empty sequence. The loss leaves that step
   * out.
   */
  private NDArray lengthsOrMask(String argument, int @Nullable [] group) {
    BatchTensor sequence = sequenceOf(argument);
    IntStream own = group == null ? IntStream.range(0, rows) : IntStream.of(group);
    NDArray lengths =
        manager.create(own.mapToLong(row -> Math.max(1, sequence.length(row))).toArray());
    if (!Objects.requireNonNull(signature.paddingOf(argument)).isMask()) {
      return lengths;
    }
    return manager
        .create(LongStream.range(0, stepsOf(sequence, group)).toArray())
        .expandDims(0)
        .lt(lengths.expandDims(1));
  }
}
