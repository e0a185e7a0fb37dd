package io.jccl.djl.internal.network;

import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.engine.PtNDManager;
import ai.djl.pytorch.engine.PtSymbolBlock;
import ai.djl.pytorch.jni.IValueUtils;
import ai.djl.pytorch.jni.JniUtils;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A TorchScript module as a Block. Unlike DJL's own, it lists the module's buffers, leaves frozen
 * what the file has frozen, and is in training mode exactly when the caller says so.
 */
public final class ScriptBlock extends AbstractBlock {
  private final PtSymbolBlock module;
  private final ScriptClasses classes;
  private final boolean hasBatchNorm;
  private final List<NDArray> tables = new ArrayList<>();

  /** The manager owns the module and its tensors. */
  ScriptBlock(ScriptArchive archive, NDManager manager) {
    var owner = (PtNDManager) manager;
    byte[] file = archive.withBuffersAsParameters().toBytes();
    try {
      module = JniUtils.loadModule(owner, new ByteArrayInputStream(file), true, false);
    } catch (IOException | EngineException e) {
      throw new IllegalArgumentException(
          "libtorch %s cannot load the TorchScript file: %s"
              .formatted(Libtorch.engine().getVersion(), e.getMessage()),
          e);
    }
    Set<String> buffers = archive.bufferNames();
    classes = new ScriptClasses(archive.withoutTensors());
    hasBatchNorm = archive.hasBatchNorm();
    Set<String> tableNames = classes.embeddingTables();
    NDList all = JniUtils.moduleGetParams(module, owner);
    List<NDArray> distinct = withoutRepeats(all);
    Set<String> names = distinct.stream().map(NDArray::getName).collect(Collectors.toSet());
    // A table that is tied to a layer of another kind gets a gradient in every row.
    List<Shape> tied =
        all.stream()
            .filter(
                tensor ->
                    !names.contains(tensor.getName()) && !tableNames.contains(tensor.getName()))
            .map(NDArray::getShape)
            .toList();
    for (NDArray tensor : distinct) {
      String name = tensor.getName();
      if (tableNames.contains(name) && !tied.contains(tensor.getShape())) {
        tables.add(tensor);
      }
      boolean isBuffer =
          !tensor.hasGradient() && buffers.contains(name.substring(name.lastIndexOf('.') + 1));
      addParameter(
          Parameter.builder()
              .setName(name)
              .setType(isBuffer ? Parameter.Type.RUNNING_MEAN : Parameter.Type.OTHER)
              .optArray(tensor)
              .optRequiresGrad(tensor.hasGradient())
              .build());
    }
  }

  ForwardSignature signature() {
    return classes.signature();
  }

  /** Returns whether this module was loaded from the same source files as the archive has. */
  boolean hasCodeOf(ScriptArchive archive) {
    return classes.archive().sources().toList().equals(archive.sources().toList());
  }

  boolean hasBatchNorm() {
    return hasBatchNorm;
  }

  /** Returns the weights of the embeddings. */
  List<NDArray> tables() {
    return tables;
  }

  /**
   * Drops the further names of tied weights. DJL cannot say whether two handles are of one tensor,
   * but a flag that is set through one handle shows through the other.
   */
  private static List<NDArray> withoutRepeats(NDList tensors) {
    List<NDArray> trainable = tensors.stream().filter(NDArray::hasGradient).toList();
    trainable.forEach(tensor -> JniUtils.attachGradient((PtNDArray) tensor, false));
    List<NDArray> distinct = new ArrayList<>();
    for (NDArray tensor : tensors) {
      if (!JniUtils.requiresGrad((PtNDArray) tensor)) {
        distinct.add(tensor);
        JniUtils.attachGradient((PtNDArray) tensor, tensor.hasGradient());
      }
    }
    return distinct;
  }

  @Override
  protected NDList forwardInternal(
      ParameterStore store,
      NDList inputs,
      boolean training,
      @Nullable PairList<String, Object> options) {
    if (training) {
      JniUtils.enableTrainingMode(module);
    } else {
      JniUtils.enableInferenceMode(module);
    }
    // TorchScript's optimizer rewrites the graph after some runs, which changes the rounding. A fit
    // that resumes would then differ from one that has run through.
    JniUtils.setGraphExecutorOptimize(false);
    return IValueUtils.forward(module, inputs, /* isTrain= */ true);
  }

  @Override
  public Shape[] getOutputShapes(Shape[] shapes) {
    try (var scope = new TensorScope()) {
      var inputs = new NDList(Stream.of(shapes).map(scope.manager()::zeros).toList());
      return forward(new ParameterStore(scope.manager(), false), inputs, false).getShapes();
    }
  }

  /**
   * Throws IllegalArgumentException if a module in the Block has replaced the tensor of a buffer,
   * since the ranks then average a tensor that it no longer uses.
   */
  public static void requireBuffersInPlace(Block block) {
    Optional<String> replaced =
        block instanceof ScriptBlock script ? script.replacedBuffer() : Optional.empty();
    if (replaced.isPresent()) {
      throw new IllegalArgumentException(
          ("The network assigns a new tensor to its buffer %s, which the ranks cannot keep equal."
                  + " Change the buffer in place, as with copy_.")
              .formatted(replaced.get()));
    }
    block.getChildren().values().forEach(ScriptBlock::requireBuffersInPlace);
  }

  private Optional<String> replacedBuffer() {
    try (var scope = new TensorScope()) {
      return JniUtils.moduleGetParams(module, (PtNDManager) scope.manager()).stream()
          .filter(now -> parameters.containsKey(now.getName()) && differsFromListed(now))
          .map(NDArray::getName)
          .findFirst();
    }
  }

  private boolean differsFromListed(NDArray now) {
    NDArray listed = getDirectParameters().get(now.getName()).getArray();
    return !listed.toByteBuffer(true).equals(now.toByteBuffer(true));
  }

  /** Returns the module as it is now, in evaluation mode, with its buffers as parameters. */
  ScriptArchive toArchive() {
    JniUtils.enableInferenceMode(module);
    var file = new ByteArrayOutputStream();
    JniUtils.writeModule(module, file, /* writeSize= */ false);
    return ScriptArchive.parse(file.toByteArray());
  }
}
