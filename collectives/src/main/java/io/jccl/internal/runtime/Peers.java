package io.jccl.internal.runtime;

import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.engine.Health;
import io.jccl.internal.log.Log;
import io.jccl.internal.settings.Settings;

/** What a rank has once it has met the others. */
record Peers(
    int rank,
    Roster roster,
    ControlPlane controlPlane,
    Settings settings,
    Health health,
    Log log,
    OwnThreads threads) {}
