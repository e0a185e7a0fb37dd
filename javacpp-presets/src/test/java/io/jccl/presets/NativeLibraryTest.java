package io.jccl.presets;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import org.bytedeco.javacpp.annotation.Platform;
import org.junit.jupiter.api.Test;

class NativeLibraryTest {
  @Platform(library = "jniNeverBuilt")
  private static final class NeverBuilt {}

  @Test
  void aLibraryThatDoesNotLoadSaysWhyAndHowToBuildItEveryTime() {
    NativeLibrary library = NativeLibrary.load(NeverBuilt.class);
    for (int attempt = 0; attempt < 2; attempt++) {
      assertThatExceptionOfType(UnsatisfiedLinkError.class)
          .isThrownBy(library::require)
          .withMessageContainingAll("jniNeverBuilt", "Could not find", "mvn package", "g++");
    }
  }
}
