package io.jccl.djl.internal.network;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * Reads, from the source in a TorchScript file, what DJL does not show of a module: its forward
 * method's signature, and which of its submodules are embeddings. libtorch prints that source in
 * one fixed layout.
 */
record ScriptClasses(ScriptArchive archive) {
  /** A pickle names an object's class before its attributes, so the first class is the module's. */
  private static final Pattern FIRST_CLASS = Pattern.compile("c(__torch__[\\w.]*)\n(\\w+)\n");

  private static final Pattern FORWARD =
      Pattern.compile("(?s)\n  def forward\\((.*?)\\) -> ([^\n]*):\n");
  private static final Pattern ARGUMENT = Pattern.compile("\n +(\\w+): ([^\n=]*)(=?)");
  private static final Pattern ATTRIBUTE =
      Pattern.compile("(?m)^  (?:(\\w+) :|__annotations__\\[\"([^\"]+)\"\\] =) (\\S+)$");
  private static final Pattern EMBEDDING =
      Pattern.compile("__torch__\\.torch\\.nn\\.modules\\.sparse\\.(?:\\w+\\.)?Embedding(?:Bag)?");

  private String rootClass() {
    return FIRST_CLASS
        .matcher(archive.text("data.pkl"))
        .results()
        .map(name -> name.group(1) + "." + name.group(2))
        .findFirst()
        .orElse("");
  }

  /** Returns the source of a class, which is blank if the file has none of that name. */
  private String sourceOf(String type) {
    String file =
        "code/%s.py".formatted(StringUtils.substringBeforeLast(type, ".").replace('.', '/'));
    String name = StringUtils.substringAfterLast(type, ".");
    String rest = StringUtils.substringAfter("\n" + archive.text(file), "\nclass " + name + "(");
    return StringUtils.substringBefore(rest, "\nclass ") + "\n";
  }

  /** Returns the types of a class's attributes by their names, in their order. */
  private Map<String, String> attributesOf(String type) {
    Map<String, String> types = new LinkedHashMap<>();
    ATTRIBUTE
        .matcher(sourceOf(type))
        .results()
        .forEach(each -> types.put(each.group(each.group(1) == null ? 2 : 1), each.group(3)));
    return types;
  }

  /**
   * Throws IllegalArgumentException if the module has no forward method whose results have an
   * order.
   */
  ForwardSignature signature() {
    Matcher forward = FORWARD.matcher(sourceOf(rootClass()));
    if (!forward.find()) {
      throw new IllegalArgumentException("The TorchScript module has no forward method");
    }
    List<String> required = new ArrayList<>();
    String state = "";
    for (MatchResult argument : ARGUMENT.matcher(forward.group(1)).results().toList()) {
      if (!argument.group(3).isEmpty()) {
        state = argument.group(1).equals("state") ? argument.group(2) : "";
        break;
      }
      required.add(argument.group(1));
    }
    String result = forward.group(2);
    if (result.startsWith("Dict[")) {
      throw new IllegalArgumentException(
          "The network returns a dict, whose order DJL loses. Return a tuple or a NamedTuple.");
    }
    return new ForwardSignature(
        required,
        StringUtils.countMatches(state, "Tensor"),
        state.contains("Tuple["),
        result.startsWith("__torch__.") ? List.copyOf(attributesOf(result).keySet()) : List.of());
  }

  /**
   * Returns the whole names of the weights of all {@code nn.Embedding} and {@code nn.EmbeddingBag}.
   */
  Set<String> embeddingTables() {
    return tablesIn(rootClass(), "").collect(Collectors.toSet());
  }

  private Stream<String> tablesIn(String type, String path) {
    if (EMBEDDING.matcher(type).matches()) {
      return Stream.of(path + "weight");
    }
    return attributesOf(type).entrySet().stream()
        .filter(each -> each.getValue().startsWith("__torch__."))
        .flatMap(each -> tablesIn(each.getValue(), path + each.getKey() + "."));
  }
}
