package io.jccl.dl4j.internal.checkpoint;

import io.jccl.dl4j.internal.network.NetworkState;
import org.jspecify.annotations.Nullable;

/**
 * All that a fit needs to go on. The states are whole, however ranks hold them while they train.
 *
 * @param manifest JSON that says what was trained on what, and how far
 * @param best the state after the best epoch, if early stopping keeps one
 */
public record Checkpoint(String manifest, NetworkState latest, @Nullable NetworkState best) {}
