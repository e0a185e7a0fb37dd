package io.jccl.transports;

import static com.tngtech.archunit.base.DescribedPredicate.alwaysTrue;
import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.jccl.internal.topology.Port;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.jccl.transports");

  /** These two packages are no transports: they provide the core's own internal services. */
  private static final String[] CORE_SERVICES = {
    "..transports.bootstrap..", "..transports.objects.."
  };

  /**
   * The one exception to the rule below. {@link Port} only parses a folder of sysfs, which the SPI
   * names and any outsider can read. The topology and the doctor parse it too, and sharing the
   * parser keeps the three in agreement without making the layout of sysfs a part of the API.
   */
  private static final DescribedPredicate<JavaClass> PARSER_OF_SYSFS =
      belongToAnyOf(Port.class).onResultOf(JavaClass::getBaseComponentType);

  @Test
  void aTransportUsesOnlyWhatAnOutsiderGets() {
    noClasses()
        .that()
        .resideOutsideOfPackages(CORE_SERVICES)
        .should()
        .dependOnClassesThat(resideInAPackage("io.jccl.internal..").and(not(PARSER_OF_SYSFS)))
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
