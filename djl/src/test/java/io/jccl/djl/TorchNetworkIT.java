package io.jccl.djl;

import static io.jccl.djl.Fixtures.FEATURES;
import static io.jccl.djl.Fixtures.bytesOf;
import static io.jccl.djl.Fixtures.numbersOf;
import static io.jccl.djl.Fixtures.script;
import static io.jccl.djl.Fixtures.state;
import static io.jccl.djl.Fixtures.tensors;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.training.ParameterStore;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TorchNetworkIT {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "labels-and-rows.txt, it is no zip archive",
    "state-dict.pt, like the files of torch.save",
    "traced-dropout.pt, dropout cannot switch between training and evaluation",
    "traced-lstm.pt, lstm cannot switch between training and evaluation",
    "traced-batch-norm.pt, batch_norm cannot switch between training and evaluation"
  })
  void anUnfitFileIsNamedWithTheCauseAndTheCure(String name, String why) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TorchNetwork.load(Fixtures.file(name)))
        .withMessageContainingAll(name, why, "torch.jit.script");
  }

  @ParameterizedTest
  @CsvSource({
    "tied-by-memory, 0.weight shares its memory with another parameter",
    "max-norm, An embedding with max_norm",
    "traced-max-norm, An embedding with max_norm"
  })
  void aNetworkWhoseReplicasWouldGoWrongIsRefused(String name, String why) {
    assertThatIllegalArgumentException().isThrownBy(() -> script(name)).withMessageContaining(why);
  }

  @Test
  void aScriptedLstmMayHaveDropout() {
    assertThat(tensors(script("scripted-lstm"))).containsKey("weight_hh_l1");
  }

  @Test
  void theUsersSeedStillDecidesWhatIsDrawnAfterABlockIsBuilt() {
    TorchNetwork network = TorchNetwork.of(Fixtures::block, new Shape(FEATURES));
    IntToDoubleFunction drawnWith =
        seed -> {
          try (NDManager manager = TorchEngine.load().newBaseManager()) {
            TorchEngine.load().setRandomSeed(seed);
            network.newBlock(manager);
            return manager.randomUniform(0, 1, new Shape()).getFloat();
          }
        };

    assertThat(drawnWith.applyAsDouble(1))
        .isEqualTo(drawnWith.applyAsDouble(1))
        .isNotEqualTo(drawnWith.applyAsDouble(2));
  }

  @Test
  void theUsersSeedStillDecidesWhatIsDrawnAfterABlockHasFailed() {
    TorchNetwork.BlockSupplier failing =
        () -> {
          throw new IllegalArgumentException("no Block");
        };
    IntToDoubleFunction drawnWith =
        seed -> {
          try (NDManager manager = TorchEngine.load().newBaseManager()) {
            TorchEngine.load().setRandomSeed(seed);
            assertThatIllegalArgumentException()
                .isThrownBy(() -> TorchNetwork.of(failing, new Shape(FEATURES)));
            return manager.randomUniform(0, 1, new Shape()).getFloat();
          }
        };

    assertThat(drawnWith.applyAsDouble(1))
        .isEqualTo(drawnWith.applyAsDouble(1))
        .isNotEqualTo(drawnWith.applyAsDouble(2));
  }

  @Test
  void theWeightsOfAnotherModuleAreRefused() {
    try (NDManager manager = TorchEngine.load().newBaseManager()) {
      Block other = script("regression").newBlock(manager);

      assertThatIllegalArgumentException()
          .isThrownBy(() -> script("normalized").withWeightsOf(other))
          .withMessageContaining("not made by this network's newBlock");
    }
  }

  @Test
  void aPathInPlaceOfBase64IsRefusedWithTheCure() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TorchScriptParam.decode("models/start.pt"))
        .withMessageContainingAll("torchScript", "Base64", "setNetwork");
  }

  @Test
  void aFileThatIsCutShortOrHasAChangedByteIsRefused() throws IOException {
    byte[] file;
    try (NDManager manager = TorchEngine.load().newBaseManager()) {
      TorchNetwork network = script("normalized");
      file = bytesOf(network.withWeightsOf(network.newBlock(manager)));
    }
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TorchNetwork.load(new ByteArrayInputStream(file, 0, file.length / 2)))
        .withMessageContaining("damaged");
    file[new String(file, StandardCharsets.ISO_8859_1).indexOf("kept")]++;
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TorchNetwork.load(new ByteArrayInputStream(file)))
        .withMessageContaining("the checksum of network/extra/note.txt is wrong");
  }

  @Test
  void aFilePastTheLimitIsRefusedUnread() throws IOException {
    Path huge = folder.resolve("huge.pt");
    try (var file = new RandomAccessFile(huge.toFile(), "rw")) {
      file.setLength(1L << 31);
    }
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TorchNetwork.load(huge))
        .withMessageContaining("limit of 1 GiB");
  }

  @Test
  void dropoutAndBatchNormFollowTheModeAndTheSavedFileHasTheOriginalCode() throws IOException {
    TorchNetwork network = script("normalized");
    Path saved = folder.resolve("saved.pt");
    try (NDManager manager = TorchEngine.load().newBaseManager()) {
      Block block = network.newBlock(manager);
      var store = new ParameterStore(manager, false);
      var rows = new NDList(manager.arange(48f).sin().reshape(8, FEATURES));
      assertThat(numbersOf(block.forward(store, rows, true).head()))
          .isNotEqualTo(numbersOf(block.forward(store, rows, true).head()));
      assertThat(numbersOf(block.forward(store, rows, false).head()))
          .isEqualTo(numbersOf(block.forward(store, rows, false).head()));
      network.withWeightsOf(block).save(saved);
    }

    assertThat(tensors(TorchNetwork.load(saved)).get("norm.num_batches_tracked"))
        .containsExactly(2);
    assertThat(allButDataOf(saved))
        .containsEntry("extra/note.txt", "kept")
        .isEqualTo(allButDataOf(Fixtures.file("normalized.pt")));
    assertThat(folder.toFile().list()).containsExactly("saved.pt");
  }

  private static Map<String, String> allButDataOf(Path file) throws IOException {
    Map<String, String> entries = new HashMap<>();
    try (var zip = new ZipFile(file.toFile())) {
      for (ZipEntry entry : zip.stream().toList()) {
        byte[] content = zip.getInputStream(entry).readAllBytes();
        entries.put(
            entry.getName().replaceFirst(".*?/", ""),
            new String(content, StandardCharsets.ISO_8859_1));
      }
    }
    entries.keySet().removeIf(name -> name.startsWith("data"));
    return entries;
  }

  @Test
  void aBlocksWeightsFollowTheSeedAndAreSavedByNameForNumPy() throws IOException {
    TorchNetwork network = TorchNetwork.of(Fixtures::block, new Shape(FEATURES), 7);
    Files.writeString(folder.resolve("weights.npz"), "an older file");
    network.save(folder.resolve("weights.npz"));

    assertThat(state(network))
        .isEqualTo(state(TorchNetwork.of(Fixtures::block, new Shape(FEATURES), 7)))
        .isNotEqualTo(state(TorchNetwork.of(Fixtures::block, new Shape(FEATURES), 8)));
    try (NDManager manager = TorchEngine.load().newBaseManager()) {
      NDList arrays = NDList.decode(manager, Files.readAllBytes(folder.resolve("weights.npz")));
      assertThat(numbersOf(arrays.get("05Linear_weight")))
          .isEqualTo(tensors(network).get("05Linear_weight"));
    }
  }
}
