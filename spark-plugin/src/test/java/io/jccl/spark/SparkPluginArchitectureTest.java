package io.jccl.spark;

import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class SparkPluginArchitectureTest {
  @Test
  void theTwoHalvesMeetOnlyOnTheWire() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("api")
        .definedBy("io.jccl.spark")
        .layer("job")
        .definedBy("io.jccl.spark.internal.job")
        .layer("driver")
        .definedBy("io.jccl.spark.internal.driver")
        .layer("executor")
        .definedBy("io.jccl.spark.internal.executor")
        .layer("wire")
        .definedBy("io.jccl.spark.internal.wire")
        .whereLayer("api")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("job")
        .mayOnlyBeAccessedByLayers("api")
        .whereLayer("driver")
        .mayOnlyBeAccessedByLayers("api", "job")
        .whereLayer("executor")
        .mayOnlyBeAccessedByLayers("api", "job")
        .ensureAllClassesAreContainedInArchitecture()
        .check(
            new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests())
                .importPackages("io.jccl.spark"));
  }
}
