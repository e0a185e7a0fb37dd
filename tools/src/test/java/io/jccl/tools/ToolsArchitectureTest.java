package io.jccl.tools;

import static com.tngtech.archunit.base.DescribedPredicate.alwaysTrue;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ToolsArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.jccl.tools");

  @Test
  void noCommandsPackageUsesAnothersOrTheMainPackage() {
    slices()
        .matching("io.jccl.tools.(*)..")
        .should()
        .notDependOnEachOther()
        .ignoreDependency(alwaysTrue(), resideInAPackage("io.jccl.tools.common"))
        .check(CLASSES);
    noClasses()
        .that()
        .resideInAPackage("io.jccl.tools.*..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.jccl.tools")
        .check(CLASSES);
  }

  /** The demo starts Spark as another process. */
  @Test
  void theCommandsUseNeitherSparkNorAFramework() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "org.apache.spark..",
            "org.apache.hadoop..",
            "scala..",
            "org.nd4j..",
            "org.deeplearning4j..",
            "ai.djl..",
            "io.jccl.spark..",
            "io.jccl.training..")
        .check(CLASSES);
  }
}
