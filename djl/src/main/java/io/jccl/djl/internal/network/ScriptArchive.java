package io.jccl.djl.internal.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;
import org.apache.commons.compress.utils.SeekableInMemoryByteChannel;

/**
 * The contents of a TorchScript file. It is a zip of one folder, with the modules' classes as
 * source under {@code code/}, their attributes in {@code data.pkl}, and the bytes of those that are
 * tensors under {@code data/}.
 *
 * <p>DJL shows a module's parameters, but not its <i>buffers</i>, which are the tensors that no
 * optimizer changes, such as BatchNorm's statistics. So libtorch is given a copy whose classes
 * declare their buffers as parameters, and the trained tensors go back into the original.
 *
 * @param entries the files by their paths inside the folder
 */
record ScriptArchive(SortedMap<String, byte[]> entries) {
  private static final Pattern DECLARATIONS =
      Pattern.compile("(?m)^(  __parameters__ = \\[.*)\\]\\n  __buffers__ = \\[(.*)\\]$");
  private static final Pattern QUOTED = Pattern.compile("\"([^\"]+)\"");

  /** These are calls whose training flag is a constant, as tracing leaves it. */
  private static final Pattern FIXED_MODE =
      Pattern.compile(
          "torch\\.(\\w*dropout|lstm|gru|rnn_\\w+)_?\\(.*, 0\\.\\d+, (?:True|False)[,)]"
              + "|torch\\.((?:batch|instance)_norm)\\(.*running_var\\w*, (?:True|False), ");

  /** An embedding with a max_norm has this constant if scripted, and this call if traced. */
  private static final Pattern MAX_NORM =
      Pattern.compile(
          "max_norm : Final\\[(?:int|float)\\]|torch\\.embedding_renorm_\\(.*, \\d[^,]*, \\d[^,]*\\)");

  /**
   * This is the lookup of a scripted {@code nn.Embedding}, whose last argument is {@code sparse}.
   */
  private static final Pattern DENSE_LOOKUP =
      Pattern.compile(
          "(\\(input, (?:self\\.)?weight, (?:None|-?\\d+), None, 2\\., False, )False, \\)");

  /** All entries get this time, so that equal networks are equal files. */
  private static final LocalDateTime TIME = LocalDateTime.of(2000, 1, 1, 0, 0);

  /** Throws IllegalArgumentException with the cause, if the bytes are no TorchScript. */
  static ScriptArchive parse(byte[] file) {
    SortedMap<String, byte[]> entries;
    try {
      entries = unzip(file);
    } catch (IOException e) {
      throw notTorchScript("it is no zip archive, or a damaged one (" + e.getMessage() + ")");
    }
    if (!entries.containsKey("constants.pkl") || !entries.containsKey("data.pkl")) {
      throw notTorchScript(
          "it holds no TorchScript code, like the files of torch.save and torch.export");
    }
    return new ScriptArchive(entries);
  }

  private static IllegalArgumentException notTorchScript(String cause) {
    return new IllegalArgumentException(
        "The file is not TorchScript: %s. Write it with torch.jit.script(model).save(path)."
            .formatted(cause));
  }

  // The JDK's ZipInputStream refuses PyTorch's entries, which state their sizes after their bytes.
  @SuppressWarnings("deprecation") // The version that Spark 3.5 has lacks the builder.
  private static SortedMap<String, byte[]> unzip(byte[] file) throws IOException {
    SortedMap<String, byte[]> entries = new TreeMap<>();
    try (var zip = new ZipFile(new SeekableInMemoryByteChannel(file))) {
      List<ZipArchiveEntry> all = Collections.list(zip.getEntries());
      StoredNetwork.requireWithinLimit(all.stream().mapToLong(ZipArchiveEntry::getSize).sum());
      for (ZipArchiveEntry entry : all) {
        try (InputStream in = zip.getInputStream(entry)) {
          byte[] content = in.readNBytes(Math.toIntExact(entry.getSize()));
          // libtorch checks no checksum, and writes 0 if it is told to compute none.
          if (entry.getCrc() != 0 && entry.getCrc() != checksumOf(content)) {
            throw new IOException("the checksum of " + entry.getName() + " is wrong");
          }
          entries.put(entry.getName().substring(entry.getName().indexOf('/') + 1), content);
        }
      }
    }
    return entries;
  }

  private static long checksumOf(byte[] content) {
    var checksum = new CRC32();
    checksum.update(content);
    return checksum.getValue();
  }

  byte[] toBytes() {
    var file = new ByteArrayOutputStream();
    try (var zip = new ZipOutputStream(file)) {
      for (Map.Entry<String, byte[]> each : entries.entrySet()) {
        var entry = new ZipEntry("network/" + each.getKey());
        entry.setTimeLocal(TIME);
        entry.setMethod(ZipEntry.STORED);
        entry.setSize(each.getValue().length);
        entry.setCrc(checksumOf(each.getValue()));
        zip.putNextEntry(entry);
        zip.write(each.getValue());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return file.toByteArray();
  }

  private static boolean isSource(String path) {
    return path.startsWith("code/") && path.endsWith(".py");
  }

  private static boolean isData(String path) {
    return path.equals("data.pkl") || path.startsWith("data/");
  }

  /** Returns the source files, with a char for each byte. */
  Stream<String> sources() {
    return entries.entrySet().stream()
        .filter(entry -> isSource(entry.getKey()))
        .map(entry -> new String(entry.getValue(), ISO_8859_1));
  }

  /** Returns a file with a char for each byte, or an empty text if there is none of this name. */
  String text(String path) {
    return new String(entries.getOrDefault(path, new byte[0]), ISO_8859_1);
  }

  boolean hasBatchNorm() {
    return sources().anyMatch(source -> source.contains("torch.batch_norm("));
  }

  /** Returns the names that any of the classes gives to a buffer. */
  Set<String> bufferNames() {
    return sources()
        .flatMap(source -> DECLARATIONS.matcher(source).results())
        .flatMap(declared -> QUOTED.matcher(declared.group(2)).results())
        .map(name -> name.group(1))
        .collect(Collectors.toSet());
  }

  /** Returns the name of an operator that cannot switch between training and evaluation. */
  Optional<String> operatorWithFixedMode() {
    Optional<MatchResult> call =
        sources().flatMap(source -> FIXED_MODE.matcher(source).results()).findFirst();
    return call.map(found -> found.group(found.group(1) == null ? 2 : 1));
  }

  boolean hasEmbeddingWithMaxNorm() {
    return sources().anyMatch(MAX_NORM.asPredicate());
  }

  ScriptArchive withBuffersAsParameters() {
    return replacing("code/", DECLARATIONS, "$1$2]\n  __buffers__ = []");
  }

  /**
   * Makes the embeddings' gradients sparse, so that a backward pass makes no array of a table's
   * size.
   */
  ScriptArchive withSparseGradients() {
    return replacing("code/__torch__/torch/nn/modules/sparse", DENSE_LOOKUP, "$1True , )");
  }

  /**
   * Returns a copy with a replacement in the source files under a path. The replacement must be as
   * long as what it replaces, so that the positions in the debug records stay right.
   */
  private ScriptArchive replacing(String pathStart, Pattern pattern, String replacement) {
    SortedMap<String, byte[]> changed = new TreeMap<>(entries);
    changed.replaceAll(
        (path, content) ->
            isSource(path) && path.startsWith(pathStart)
                ? pattern.matcher(text(path)).replaceAll(replacement).getBytes(ISO_8859_1)
                : content);
    return new ScriptArchive(changed);
  }

  /** Returns only the source files and the attributes, which is all that ScriptClasses reads. */
  ScriptArchive withoutTensors() {
    SortedMap<String, byte[]> rest = new TreeMap<>(entries);
    rest.keySet().removeIf(path -> !isSource(path) && !path.equals("data.pkl"));
    return new ScriptArchive(rest);
  }

  /** Returns this archive's code and extra files, with the other's tensors and attributes. */
  ScriptArchive withDataOf(ScriptArchive other) {
    SortedMap<String, byte[]> joined = new TreeMap<>(other.entries);
    joined.keySet().removeIf(path -> !isData(path));
    entries.entrySet().stream()
        .filter(entry -> !isData(entry.getKey()))
        .forEach(entry -> joined.put(entry.getKey(), entry.getValue()));
    return new ScriptArchive(joined);
  }
}
