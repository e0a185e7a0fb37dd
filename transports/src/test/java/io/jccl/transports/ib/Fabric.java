package io.jccl.transports.ib;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.membership.RankTransportContext;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Machine;
import io.jccl.spi.Launcher;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import io.jccl.spi.TransportContext;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;

/**
 * What the IB transport runs on during a test: the kernel's verbs under {@code .ci/soft-roce}, and
 * otherwise a model. Either way the test can watch the calls, and answer some itself.
 */
public final class Fabric implements AutoCloseable {
  /** Set to short or full where there is an adapter to use. */
  static final String PROPERTY = "jccl.test.rdma";

  static final int WRITE = Verbs.WRITE;
  static final int READ = Verbs.READ;

  private static volatile Fabric current;

  /** A call of {@link Verbs}. */
  record VerbsCall(String name, Object[] arguments) {
    long number(int index) {
      return ((Number) arguments[index]).longValue();
    }
  }

  private final Path root;
  private final Verbs verbs;
  private final Queue<VerbsCall> calls = new ConcurrentLinkedQueue<>();
  private final Map<String, Function<VerbsCall, Object>> answers = new ConcurrentHashMap<>();
  private volatile boolean watched;

  private Fabric(Path root, Verbs verbs) {
    this.root = root;
    this.verbs = verbs;
    current = this;
  }

  static boolean isReal() {
    return System.getProperty(PROPERTY) != null;
  }

  static Fabric open(Path folder) throws IOException {
    return isReal() ? new Fabric(Path.of("/"), Verbs.load()) : model(folder);
  }

  /** A machine with one RoCE port, roce0:1. */
  static Fabric model(Path folder) throws IOException {
    Fabric fabric = new Fabric(folder, new ModelVerbs());
    fabric.addPort("roce0:1", "Ethernet", "fe80:0:0:0:1:2:3:4", "0:0:0:0:0:ffff:a4d:1");
    return fabric;
  }

  /** Returns the port's folder. Groups of a GID may lack their leading zeros. */
  String addPort(String name, String linkLayer, String... gids) throws IOException {
    String folder = "sys/class/infiniband/" + name.replace(":", "/ports/");
    write(folder + "/state", "4: ACTIVE");
    write(folder + "/link_layer", linkLayer);
    for (int i = 0; i < gids.length; i++) {
      write(
          folder + "/gids/" + i,
          gids[i].replaceAll("\\b(?=\\w)", "000").replaceAll("0*(\\w{4})\\b", "$1"));
      write(folder + "/gid_attrs/types/" + i, "RoCE v2");
    }
    return folder;
  }

  Path write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    return Files.writeString(root.resolve(file), text + "\n");
  }

  /** Before the ranks join. */
  void watch() {
    watched = true;
  }

  /** The answer stands in for the call's result; if it is null, the call goes on. */
  void answer(String name, Function<VerbsCall, Object> answer) {
    watch();
    answers.put(name, answer);
  }

  List<VerbsCall> calls(String name) {
    return calls.stream().filter(call -> call.name.equals(name)).toList();
  }

  void forgetCalls() {
    calls.clear();
  }

  int gidIndexOf(String adapter, Map<String, String> options) throws IOException {
    RdmaPort port = new RdmaPort(root.resolve("sys/class/infiniband/" + adapter + "/ports/1"));
    return PortAddress.gidOf(port, new RankTransportContext(Settings.of(options, Launcher.NONE)))
        .index();
  }

  void cut() {
    ((ModelVerbs) verbs).cut();
  }

  private Verbs watchedVerbs() {
    return (Verbs)
        Proxy.newProxyInstance(
            Verbs.class.getClassLoader(),
            new Class<?>[] {Verbs.class},
            (proxy, method, arguments) -> {
              VerbsCall call = new VerbsCall(method.getName(), arguments);
              if (!call.name.equals("poll")) {
                calls.add(call);
              }
              Object answer = answers.getOrDefault(call.name, any -> null).apply(call);
              try {
                return answer != null ? answer : method.invoke(verbs, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }

  @Override
  public void close() {
    current = null;
    if (verbs instanceof ModelVerbs model) {
      assertThat(model.openHandles()).as("handles left open").isZero();
    }
  }

  /** The IB transport on the fabric of the running test, just ahead of the usual one. */
  public static final class OnFabricTransport implements Transport {
    private Transport transport = new IbTransport();

    @Override
    public String name() {
      return transport.name();
    }

    @Override
    public int priority() {
      return transport.priority() - 1;
    }

    @Override
    public void start(TransportContext context) throws IOException {
      Fabric fabric = current;
      if (fabric == null) {
        throw new IOException("no test has set up a fabric");
      }
      Verbs verbs = fabric.watched ? fabric.watchedVerbs() : fabric.verbs;
      transport = new IbTransport(() -> verbs);
      var real = (RankTransportContext) context;
      transport.start(
          new RankTransportContext(real.settings(), real.log(), new Machine(fabric.root)));
    }

    @Override
    public Link connect(Pairing pairing) throws IOException {
      return transport.connect(pairing);
    }

    @Override
    public void close() {
      transport.close();
    }
  }
}
