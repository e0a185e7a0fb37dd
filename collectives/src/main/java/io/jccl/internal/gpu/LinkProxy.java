package io.jccl.internal.gpu;

import io.jccl.internal.log.Log;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.Link;
import java.io.IOException;

/**
 * Carries a {@link GpuConnection} over an ordinary link, for kernels that cannot reach each other's
 * memory. It sends the chunks that this rank's kernel posts in its FIFOs, posts those that arrive,
 * and passes acknowledgements back. A kernel reuses a slot only when the peer's kernel has consumed
 * it, so every chunk that arrives finds a free slot. No channel can therefore block another, and
 * one link serves them all. The proxy knows nothing of calls, so it serves graphs too.
 */
final class LinkProxy implements ProxyTask {
  private final int peer;
  private final Link link;
  private final int maxStepsPerAdvance;
  private final ProxySender sender;
  private final ProxyReceiver receiver;
  private final Log log;

  LinkProxy(int peer, Link link, GpuLayout layout, Fifos incoming, Fifos outgoing, Log log) {
    this.peer = peer;
    this.link = link;
    this.log = log;
    maxStepsPerAdvance = GpuLayout.SLOTS * layout.channels;
    sender = new ProxySender(link, layout.channels, outgoing, incoming);
    receiver = new ProxyReceiver(link, layout, incoming);
  }

  @Override
  public int peer() {
    return peer;
  }

  @Override
  public boolean advance(boolean closing) throws IOException {
    boolean advanced = false;
    for (int step = 0; step < maxStepsPerAdvance; step++) {
      boolean sent = sender.step(closing, receiver.hasEnded());
      if (!receiver.step() && !sent) {
        break;
      }
      advanced = true;
    }
    sender.flush();
    return advanced;
  }

  @Override
  public boolean isDrained() {
    return receiver.hasEnded() && sender.isDrained();
  }

  @Override
  public void stop() {
    link.recall();
    log.info(Subsystem.NET, "the GPU has sent rank %s %s".formatted(peer, sender.describe()));
  }
}
