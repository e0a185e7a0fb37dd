package io.jccl.testing;

import io.jccl.spi.CommunicatorListener;
import io.jccl.spi.Launcher;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** A launcher that keeps what its communicators report. */
public final class RecordingLauncher implements Launcher, CommunicatorListener {
  public final List<String> reports = new CopyOnWriteArrayList<>();
  public final Map<String, Long> bytesByOperator = new ConcurrentHashMap<>();
  public final Map<Integer, Long> nanosByPeer = new ConcurrentHashMap<>();

  @Override
  public CommunicatorListener listener() {
    return this;
  }

  @Override
  public void onCall(String operator, long bytes, long nanos) {
    bytesByOperator.merge(operator, bytes, Long::sum);
  }

  @Override
  public void onWait(Peer peer, long nanos) {
    nanosByPeer.merge(peer.rank(), nanos, Long::sum);
  }

  @Override
  public void onStall(String report) {
    reports.add(report);
  }
}
