package io.jccl.dl4j;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption.Predefined;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.jccl.dl4j");

  @Test
  void packagesDependInOneDirection() {
    slices().matching("io.jccl.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void gradientSyncNeedsNoSpark() {
    noClasses()
        .that()
        .resideInAnyPackage("..internal.sync", "..internal.network")
        .or()
        .belongToAnyOf(GradientSync.class)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..spark..", "..internal.data")
        .check(CLASSES);
  }
}
