package io.jccl.transports.ib;

import io.jccl.presets.IbVerbs;
import java.io.IOException;
import org.apache.commons.lang3.exception.ExceptionUtils;

/**
 * The calls of this machine's libibverbs, which {@link IbVerbs} describes. A failure is returned as
 * a negated errno. This is an interface so that tests can replace the calls with a simulated
 * adapter.
 */
interface Verbs {
  int WRITE = 0;
  int WRITE_WITH_IMMEDIATE = 1;
  int READ = 4;

  static Verbs load() throws IOException {
    try {
      IbVerbs.requireLoaded();
      return new Verbs() {};
    } catch (UnsatisfiedLinkError e) {
      throw new IOException(
          "the verbs library did not load (%s). It needs libibverbs here, and a JCCL that was built where libibverbs-dev is installed"
              .formatted(ExceptionUtils.getRootCause(e).getMessage()),
          e);
    }
  }

  default long openDomain(String adapter) {
    return IbVerbs.openDomain(adapter);
  }

  default void closeDomain(long domain) {
    IbVerbs.closeDomain(domain);
  }

  default int queryPort(long domain, int port, int[] values) {
    return IbVerbs.queryPort(domain, port, values);
  }

  default long registerMemory(long domain, long address, long bytes) {
    return IbVerbs.registerMemory(domain, address, bytes);
  }

  default long registerDmaBuf(long domain, int fd, long address, long bytes) {
    return IbVerbs.registerDmaBuf(domain, fd, address, bytes);
  }

  default int localKey(long region) {
    return IbVerbs.localKey(region);
  }

  default int remoteKey(long region) {
    return IbVerbs.remoteKey(region);
  }

  default void deregister(long region) {
    IbVerbs.deregister(region);
  }

  default long createCompletionQueue(long domain, int entries) {
    return IbVerbs.createCompletionQueue(domain, entries);
  }

  default void destroyCompletionQueue(long queue) {
    IbVerbs.destroyCompletionQueue(queue);
  }

  default long createPair(long domain, long queue, int port, int sends, int receives) {
    return IbVerbs.createPair(domain, queue, port, sends, receives);
  }

  default int pairNumber(long pair) {
    return IbVerbs.pairNumber(pair);
  }

  default void destroyPair(long pair) {
    IbVerbs.destroyPair(pair);
  }

  default int connect(long pair, int peerPair, byte[] peerGid, int[] path) {
    return IbVerbs.connect(pair, peerPair, peerGid, path);
  }

  default int queryPath(long pair, int[] path) {
    return IbVerbs.queryPath(pair, path);
  }

  default int post(
      long pair,
      int opcode,
      int id,
      long local,
      int localKey,
      int bytes,
      long remote,
      int remoteKey,
      int immediate) {
    return IbVerbs.post(pair, opcode, id, local, localKey, bytes, remote, remoteKey, immediate);
  }

  default int postReceive(long pair, int id) {
    return IbVerbs.postReceive(pair, id);
  }

  default int poll(long queue, long target, int most) {
    return IbVerbs.poll(queue, target, most);
  }

  default String statusText(int status) {
    return IbVerbs.statusText(status);
  }
}
