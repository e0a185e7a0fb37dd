package io.jccl.transports.ib;

import io.jccl.presets.IbVerbs;
import java.io.IOException;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** The verbs of this machine's libibverbs. */
final class SystemVerbs implements Verbs {
  private SystemVerbs() {}

  static Verbs load() throws IOException {
    try {
      IbVerbs.requireLoaded();
      return new SystemVerbs();
    } catch (UnsatisfiedLinkError e) {
      throw new IOException(
          "the verbs library did not load (%s). It needs libibverbs here, and a JCCL that was built where libibverbs-dev is installed"
              .formatted(ExceptionUtils.getRootCause(e).getMessage()),
          e);
    }
  }

  @Override
  public long openDomain(String adapter) {
    return IbVerbs.openDomain(adapter);
  }

  @Override
  public void closeDomain(long domain) {
    IbVerbs.closeDomain(domain);
  }

  @Override
  public int queryPort(long domain, int port, int[] values) {
    return IbVerbs.queryPort(domain, port, values);
  }

  @Override
  public long registerMemory(long domain, long address, long bytes) {
    return IbVerbs.registerMemory(domain, address, bytes);
  }

  @Override
  public long registerDmaBuf(long domain, int fd, long address, long bytes) {
    return IbVerbs.registerDmaBuf(domain, fd, address, bytes);
  }

  @Override
  public int localKey(long region) {
    return IbVerbs.localKey(region);
  }

  @Override
  public int remoteKey(long region) {
    return IbVerbs.remoteKey(region);
  }

  @Override
  public void deregister(long region) {
    IbVerbs.deregister(region);
  }

  @Override
  public long createCompletionQueue(long domain, int entries) {
    return IbVerbs.createCompletionQueue(domain, entries);
  }

  @Override
  public void destroyCompletionQueue(long queue) {
    IbVerbs.destroyCompletionQueue(queue);
  }

  @Override
  public long createPair(long domain, long queue, int port, int sends, int receives) {
    return IbVerbs.createPair(domain, queue, port, sends, receives);
  }

  @Override
  public int pairNumber(long pair) {
    return IbVerbs.pairNumber(pair);
  }

  @Override
  public void destroyPair(long pair) {
    IbVerbs.destroyPair(pair);
  }

  @Override
  public int connect(long pair, int peerPair, byte[] peerGid, int[] path) {
    return IbVerbs.connect(pair, peerPair, peerGid, path);
  }

  @Override
  public int queryPath(long pair, int[] path) {
    return IbVerbs.queryPath(pair, path);
  }

  @Override
  public int post(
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

  @Override
  public int postReceive(long pair, int id) {
    return IbVerbs.postReceive(pair, id);
  }

  @Override
  public int poll(long queue, long target, int most) {
    return IbVerbs.poll(queue, target, most);
  }

  @Override
  public String statusText(int status) {
    return IbVerbs.statusText(status);
  }
}
