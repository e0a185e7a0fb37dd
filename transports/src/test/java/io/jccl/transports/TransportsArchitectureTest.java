package io.jccl.transports;

import static com.tngtech.archunit.base.DescribedPredicate.alwaysTrue;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class TransportsArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.jccl.transports");

  /** These two packages are no transports: they provide the core's own internal services. */
  private static final String[] CORE_SERVICES = {
    "..transports.bootstrap..", "..transports.objects.."
  };

  /** The rule covers casts too, since a cast needs an internal type. */
  @Test
  void aTransportUsesOnlyWhatAnOutsiderGets() {
    noClasses()
        .that()
        .resideOutsideOfPackages(CORE_SERVICES)
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.jccl..internal..")
        .check(CLASSES);
  }

  @Test
  void theTransportsAndTheBootstrapDoNotKnowEachOther() {
    slices()
        .matching("io.jccl.transports.(*)..")
        .should()
        .notDependOnEachOther()
        .ignoreDependency(alwaysTrue(), resideInAPackage("..transports.common.."))
        .check(CLASSES);
  }

  @Test
  void theBootstrapKnowsNothingOfSchedules() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..schedule..", "..algorithm..", "..tuner..", "..engine..")
        .check(CLASSES);
  }
}
