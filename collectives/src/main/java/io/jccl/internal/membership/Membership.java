package io.jccl.internal.membership;

import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.failure.Health;
import io.jccl.internal.log.Log;
import io.jccl.internal.settings.Settings;

/**
 * What a rank has once it has joined the others. The parts of a communicator take this in place of
 * many arguments.
 */
public record Membership(
    int rank,
    Roster roster,
    ControlPlane controlPlane,
    Settings settings,
    Health health,
    Log log,
    PinnedThreads threads) {}
