package io.jccl.internal.gpu;

import io.jccl.internal.bootstrap.Patience;
import io.jccl.internal.engine.DeviceReports;
import io.jccl.internal.engine.Engine;
import io.jccl.internal.engine.Health;
import io.jccl.internal.engine.History;
import io.jccl.internal.engine.LinkSource;
import io.jccl.internal.log.Log;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Layout;
import java.util.concurrent.ThreadFactory;

/** What the GPU's side of a rank uses of the host's. */
public record Rank(
    int number,
    Layout layout,
    Settings settings,
    Patience patience,
    Health health,
    History history,
    DeviceReports reports,
    Engine.StallListener stalls,
    LinkSource links,
    Log log,
    ThreadFactory threads) {}
