package io.jccl.presets;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.bytedeco.javacpp.Loader;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of loading one preset's library. A failure is kept and not thrown from a static
 * initialiser, where only the first caller would learn the reason.
 */
record NativeLibrary(Class<?> preset, @Nullable Throwable failure) {

  static NativeLibrary load(Class<?> preset) {
    try {
      if (Loader.class.getClassLoader() == preset.getClassLoader()) {
        Loader.load(preset);
      } else {
        loadOwnCopy(preset);
      }
      return new NativeLibrary(preset, null);
    } catch (IOException | LinkageError | RuntimeException e) {
      return new NativeLibrary(preset, e);
    }
  }

  /**
   * Loads a private copy of the library's file. The JVM binds a library to the class loader of the
   * class that loads it, and lets only one class loader load a file. When JavaCPP is in a parent
   * class loader, it could load for this one only by reflection into the JDK, and only for the
   * first copy of JCCL in the JVM.
   */
  private static void loadOwnCopy(Class<?> preset) throws IOException {
    String name = System.mapLibraryName("jni" + preset.getSimpleName());
    Path copy = Files.createTempFile(Loader.getCacheDir().toPath(), "jccl", name);
    try (InputStream library = preset.getResourceAsStream(Loader.getPlatform() + "/" + name)) {
      if (library == null) {
        throw new FileNotFoundException("JCCL's jar has no " + name);
      }
      Files.copy(library, copy, StandardCopyOption.REPLACE_EXISTING);
      System.load(copy.toAbsolutePath().toString());
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  void require() {
    if (failure != null) {
      Throwable reason = failure.getCause() == null ? failure : failure.getCause();
      var error =
          new UnsatisfiedLinkError(
              ("JCCL's native library jni%s did not load on %s (%s). Build it for this platform"
                      + " with `mvn package` in JCCL's source tree, which needs g++. It is unpacked"
                      + " to ~/.javacpp/cache; if that cannot hold executable files, name another"
                      + " folder with -Dorg.bytedeco.javacpp.cachedir.")
                  .formatted(preset.getSimpleName(), Loader.getPlatform(), reason.getMessage()));
      error.initCause(failure);
      throw error;
    }
  }
}
