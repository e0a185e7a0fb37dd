package io.jccl.distribution;

import com.google.common.reflect.TypeToken;
import java.io.IOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.ClassUtils;

/**
 * The public types as a program sees them, a line for each fact. A member is listed under every
 * type that has it, declared or inherited, so moving it to a supertype changes no line.
 */
final class ApiListing {
  private static final Map<String, String> MODULE_OF_PACKAGE =
      Map.of(
          "io.jccl",
          "collectives",
          "io.jccl.spi",
          "collectives",
          "io.jccl.spark",
          "spark-plugin",
          "io.jccl.training",
          "training",
          "io.jccl.ml",
          "spark-ml",
          "io.jccl.dl4j",
          "dl4j",
          "io.jccl.djl",
          "djl",
          "io.jccl.ray",
          "ray");

  private final Predicate<Class<?>> declarers;
  private final SortedSet<String> lines = new TreeSet<>();
  private final SortedSet<String> descriptors = new TreeSet<>();

  private ApiListing(Predicate<Class<?>> declarers) {
    this.declarers = declarers;
  }

  /** Lists the members that the accepted classes declare. */
  static ApiListing of(Predicate<Class<?>> declarers) throws IOException, ClassNotFoundException {
    var listing = new ApiListing(declarers);
    for (var entry : MODULE_OF_PACKAGE.entrySet()) {
      Path folder =
          Path.of("..", entry.getValue(), "src/main/java", entry.getKey().replace('.', '/'));
      try (var files = Files.newDirectoryStream(folder, "[A-Z]*.java")) {
        for (Path file : files) {
          String name = entry.getKey() + "." + file.getFileName().toString().replace(".java", "");
          listing.add(Class.forName(name, false, ApiListing.class.getClassLoader()));
        }
      }
    }
    return listing;
  }

  /** Returns what a program's source may rely on. */
  SortedSet<String> lines() {
    return lines;
  }

  /** Returns the methods' descriptors, by which a compiled program finds them. */
  SortedSet<String> descriptors() {
    return descriptors;
  }

  static String descriptorOf(Method method) {
    var type = MethodType.methodType(method.getReturnType(), method.getParameterTypes());
    return method.getName() + type.descriptorString();
  }

  private void add(Class<?> type) {
    if (!Modifier.isPublic(type.getModifiers())) {
      return;
    }
    add(type, type.isInterface() ? "interface" : "class");
    boolean extensible = !Modifier.isFinal(type.getModifiers()) && !type.isSealed();
    if (extensible) {
      // A new abstract method breaks users' implementations, so all of them share one line.
      add(type, "extensible by implementing " + abstractMethodsOf(type));
    }
    Stream.of(ClassUtils.getAllSuperclasses(type), ClassUtils.getAllInterfaces(type))
        .flatMap(List::stream)
        .filter(parent -> parent != Object.class && Modifier.isPublic(parent.getModifiers()))
        .forEach(parent -> add(type, "is a " + parent.getName()));
    Stream.<Member[]>of(type.getConstructors(), type.getMethods(), type.getFields())
        .flatMap(Stream::of)
        .filter(member -> !member.isSynthetic() && declarers.test(member.getDeclaringClass()))
        .forEach(member -> add(type, signatureOf(member, TypeToken.of(type))));
    Stream.of(type.getMethods())
        .filter(method -> !method.isSynthetic() && declarers.test(method.getDeclaringClass()))
        .forEach(method -> descriptors.add(type.getName() + ": " + descriptorOf(method)));
    Stream.of(type.getDeclaredClasses()).forEach(this::add);
  }

  private void add(Class<?> owner, String fact) {
    lines.add(owner.getName() + ": " + fact.replaceAll("java\\.(lang|util)\\.(?=[A-Z])", ""));
  }

  private static List<String> abstractMethodsOf(Class<?> type) {
    return Stream.of(type.getMethods())
        .filter(method -> Modifier.isAbstract(method.getModifiers()))
        .map(Method::getName)
        .sorted()
        .toList();
  }

  private static String signatureOf(Member member, TypeToken<?> owner) {
    String scope = Modifier.isStatic(member.getModifiers()) ? "static " : "";
    if (member instanceof Field field) {
      return scope + namesOf(owner, field.getGenericType()) + " " + field.getName();
    }
    Executable code = (Executable) member;
    String head =
        code instanceof Constructor
            ? "new"
            : scope + namesOf(owner, ((Method) code).getGenericReturnType()) + " " + code.getName();
    String exceptions = namesOf(owner, code.getGenericExceptionTypes());
    return "%s(%s%s)%s"
        .formatted(
            head,
            namesOf(owner, code.getGenericParameterTypes()),
            code.isVarArgs() ? "..." : "",
            exceptions.isEmpty() ? "" : " throws " + exceptions);
  }

  private static String namesOf(TypeToken<?> owner, Type... types) {
    return Stream.of(types)
        .map(type -> owner.resolveType(type).getType().getTypeName())
        .collect(Collectors.joining(", "));
  }
}
