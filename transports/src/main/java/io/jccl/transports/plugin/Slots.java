package io.jccl.transports.plugin;

import static io.jccl.presets.NetPlugin.MOST_REQUESTS;

import io.jccl.presets.NetPlugin;
import java.io.IOException;

/** A comm with its registered memory: a slot for each request, which messages take in turn. */
final class Slots {
  final Table table;
  final int slotBytes;
  private final long comm;
  private final long key;
  private final long address;
  private final long[] requests = new long[MOST_REQUESTS];

  Slots(Table table, long comm, long key, long address, int slotBytes) {
    this.table = table;
    this.comm = comm;
    this.key = key;
    this.address = address;
    this.slotBytes = slotBytes;
  }

  static int indexOf(long message) {
    return (int) (message % MOST_REQUESTS);
  }

  long addressOf(long message) {
    return address + (long) indexOf(message) * slotBytes;
  }

  /** False if the plugin cannot take it yet. */
  boolean postSend(long message, int bytes) throws IOException {
    long request = NetPlugin.postSend(table.address, comm, addressOf(message), bytes, key);
    return keep(message, table.check(request, "isend"));
  }

  boolean postReceive(long message) throws IOException {
    long request = NetPlugin.postReceive(table.address, comm, addressOf(message), slotBytes, key);
    return keep(message, table.check(request, "irecv"));
  }

  private boolean keep(long message, long request) {
    requests[indexOf(message)] = request;
    return request != 0;
  }

  /** The size of a message that is done, once; until then {@link NetPlugin#UNFINISHED}. */
  long test(long message) throws IOException {
    return table.check(NetPlugin.testTransfer(table.address, requests[indexOf(message)]), "test");
  }
}
