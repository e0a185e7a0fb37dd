package io.jccl.transports;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.jccl.transports");

  @Test
  void theTransportsAndTheBootstrapDoNotKnowEachOther() {
    slices().matching("io.jccl.transports.(*)..").should().notDependOnEachOther().check(CLASSES);
  }

  @Test
  void aTransportKnowsNothingOfSchedules() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..schedule..", "..algorithm..", "..tuner..", "..engine..")
        .check(CLASSES);
  }
}
