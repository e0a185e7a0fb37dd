package io.jccl.djl;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDManager;
import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption.Predefined;
import io.jccl.djl.internal.network.Libtorch;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DjlArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.jccl.djl");

  /** A package may use only those that come before it. */
  private static final List<String> ORDER =
      Stream.of(".internal.network", ".internal.replica", ".internal.ml", "")
          .map("io.jccl.djl"::concat)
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
        .resideInAnyPackage(
            "io.jccl.spark..", "io.jccl.dl4j..", "org.nd4j..", "org.deeplearning4j..")
        .check(CLASSES);
  }

  @Test
  void theReplicaAndGradientSyncNeedNoSpark() {
    noClasses()
        .that()
        .resideInAnyPackage("..internal.network", "..internal.replica")
        .or()
        .belongToAnyOf(TorchGradientSync.class, TorchNetwork.class, TorchEngine.class)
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
        .resideInAnyPackage("..internal.network", "..internal.ml")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(io.jccl.Buffer.class)
        .check(CLASSES);
  }

  /** DJL calls home as its class Engine is initialized, which a static method of these does. */
  @Test
  void onlyTheGuardedLoaderStartsAnEngine() {
    Set<Class<?>> starters = Set.of(Engine.class, NDManager.class, Model.class);
    DescribedPredicate<JavaMethodCall> startsAnEngine =
        DescribedPredicate.describe(
            "starts an engine",
            call ->
                starters.stream().anyMatch(call.getTargetOwner()::isAssignableTo)
                    && call.getName()
                        .matches(
                            "getEngine|getInstance|newBaseManager|newInstance|getSystemManager"));
    noClasses()
        .that()
        .doNotBelongToAnyOf(Libtorch.class)
        .should()
        .callMethodWhere(startsAnEngine)
        .check(CLASSES);
  }
}
