package io.jccl.dl4j;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption.Predefined;
import io.jccl.dl4j.internal.replica.Nd4jThreads;
import io.jccl.dl4j.internal.replica.NetworkArray;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class Dl4jArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.jccl.dl4j");

  /** A package may use only those that come before it. */
  private static final List<String> ORDER =
      Stream.of(".internal.network", ".internal.sync", ".internal.replica", ".internal.ml", "")
          .map("io.jccl.dl4j"::concat)
          .toList();

  @Test
  void packagesDependInOneOrder() {
    assertThat(CLASSES).allMatch(type -> ORDER.contains(type.getPackageName()));
    for (int i = 0; i < ORDER.size() - 1; i++) {
      noClasses()
          .that()
          .resideInAPackage(ORDER.get(i))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(ORDER.subList(i + 1, ORDER.size()).toArray(String[]::new))
          .check(CLASSES);
    }
  }

  @Test
  void needsNeitherThePluginNorAnotherFramework() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.jccl.spark..", "ai.djl..", "io.jccl.djl..")
        .check(CLASSES);
  }

  @Test
  void theReplicaAndGradientSyncNeedNoSpark() {
    noClasses()
        .that()
        .resideInAnyPackage("..internal.network", "..internal.sync", "..internal.replica")
        .or()
        .belongToAnyOf(GradientSync.class)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.spark..", "org.apache.hadoop..", "scala..", "io.jccl.ml..")
        .check(CLASSES);
  }

  /** A model must score where JCCL's native code does not load. */
  @Test
  void scoringTouchesNoBuffer() {
    noClasses()
        .that()
        .resideInAPackage("..internal.ml")
        .or()
        .belongToAnyOf(Nd4jThreads.class, NetworkArray.class)
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(io.jccl.Buffer.class)
        .check(CLASSES);
  }
}
