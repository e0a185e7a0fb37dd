package io.jccl.transports.ib;

import io.jccl.presets.IbVerbs;

/**
 * The calls of {@link IbVerbs}, which describes them, behind an interface, so that the transport
 * can run on a model of an adapter. A failure is returned as minus errno.
 */
interface Verbs {
  int WRITE = 0;
  int WRITE_WITH_IMMEDIATE = 1;
  int READ = 4;

  long openDomain(String adapter);

  void closeDomain(long domain);

  int queryPort(long domain, int port, int[] values);

  long registerMemory(long domain, long address, long bytes);

  long registerDmaBuf(long domain, int fd, long address, long bytes);

  int localKey(long region);

  int remoteKey(long region);

  void deregister(long region);

  long createCompletionQueue(long domain, int entries);

  void destroyCompletionQueue(long queue);

  long createPair(long domain, long queue, int port, int sends, int receives);

  int pairNumber(long pair);

  void destroyPair(long pair);

  int connect(long pair, int peerPair, byte[] peerGid, int[] path);

  int queryPath(long pair, int[] path);

  int post(
      long pair,
      int opcode,
      int id,
      long local,
      int localKey,
      int bytes,
      long remote,
      int remoteKey,
      int immediate);

  int postReceive(long pair, int id);

  int poll(long queue, long target, int most);

  String statusText(int status);
}
