package io.jccl.dl4j;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.AccessTarget.CodeUnitAccessTarget;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaCodeUnitAccess;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** A call that links only on Spark 3.5 may lie on a path that no test takes on Spark 4. */
@EnabledIfEnvironmentVariable(named = "SPARK_SCALA_VERSION", matches = "2.13")
class LinkageIT {
  @Test
  void thisSparkHasEveryMethodThatWeCall() {
    List<JavaCodeUnitAccess<?>> calls =
        new ClassFileImporter()
                .withImportOption(
                    location ->
                        !location.contains("-tests.jar") && !location.contains("test-classes"))
                .importPackages("io.jccl.spark", "io.jccl.ml", "io.jccl.dl4j")
                .stream()
                .flatMap(type -> type.getCodeUnitAccessesFromSelf().stream())
                .filter(call -> call.getTargetOwner().getName().matches("(org.apache|scala)\\..*"))
                .toList();
    assertThat(calls).hasSizeGreaterThan(100);
    assertThat(
            calls.stream()
                .filter(call -> !exists(call.getTarget()))
                .map(call -> call.getDescription()))
        .isEmpty();
  }

  /** The JVM links by the return type too. */
  private static boolean exists(CodeUnitAccessTarget target) {
    Class<?> owner = target.getOwner().reflect();
    Class<?>[] parameters =
        target.getRawParameterTypes().stream().map(JavaClass::reflect).toArray(Class<?>[]::new);
    if (target.getName().equals("<init>")) {
      return Stream.of(owner.getDeclaredConstructors())
          .anyMatch(found -> Arrays.equals(found.getParameterTypes(), parameters));
    }
    return Stream.of(owner.getMethods())
        .anyMatch(
            found ->
                found.getName().equals(target.getName())
                    && Arrays.equals(found.getParameterTypes(), parameters)
                    && found.getReturnType() == target.getRawReturnType().reflect());
  }
}
