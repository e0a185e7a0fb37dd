package io.jccl.presets;

import org.bytedeco.javacpp.Loader;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of loading one preset's library. A failure is kept and not thrown from a static
 * initialiser, where only the first caller would learn the reason.
 */
final class NativeLibrary {
  private final Class<?> preset;
  private final @Nullable Throwable failure;

  private NativeLibrary(Class<?> preset, @Nullable Throwable failure) {
    this.preset = preset;
    this.failure = failure;
  }

  static NativeLibrary load(Class<?> preset) {
    try {
      Loader.load(preset);
      return new NativeLibrary(preset, null);
    } catch (LinkageError | RuntimeException e) {
      return new NativeLibrary(preset, e);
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
