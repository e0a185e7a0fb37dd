package io.jccl.transports.objects;

import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectStreamClass;
import java.lang.reflect.Proxy;
import org.jspecify.annotations.Nullable;

/**
 * Java deserialization that turns {@link Surrogate}s back into objects. It looks for classes in the
 * thread's context class loader first, which is where Spark puts an application's.
 */
final class GraphInput extends ObjectInputStream {
  private final Surrogates surrogates;
  private final @Nullable ClassLoader loader = Thread.currentThread().getContextClassLoader();

  GraphInput(InputStream in, Surrogates surrogates) throws IOException {
    super(in);
    this.surrogates = surrogates;
    enableResolveObject(true);
  }

  @Override
  protected @Nullable Object resolveObject(@Nullable Object object) throws IOException {
    return object instanceof Surrogate surrogate ? surrogate.restore(surrogates) : object;
  }

  @Override
  protected Class<?> resolveClass(ObjectStreamClass description)
      throws IOException, ClassNotFoundException {
    // The context loader may hold a second copy of JCCL, whose surrogates this one would not know.
    if (description.getName().startsWith(Surrogate.class.getName())) {
      return Class.forName(description.getName());
    }
    try {
      return Class.forName(description.getName(), false, loader);
    } catch (ClassNotFoundException e) {
      return super.resolveClass(description);
    }
  }

  @Override
  @SuppressWarnings("deprecation") // No other method gives a proxy's class without an instance.
  protected Class<?> resolveProxyClass(String[] names) throws IOException, ClassNotFoundException {
    try {
      Class<?>[] interfaces = new Class<?>[names.length];
      for (int i = 0; i < names.length; i++) {
        interfaces[i] = Class.forName(names[i], false, loader);
      }
      return Proxy.getProxyClass(loader, interfaces);
    } catch (ClassNotFoundException | IllegalArgumentException e) {
      return super.resolveProxyClass(names);
    }
  }
}
