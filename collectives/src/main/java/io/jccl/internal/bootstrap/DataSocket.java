package io.jccl.internal.bootstrap;

import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * A TCP connection on which the secret has been proved, and which its taker must close.
 *
 * @param tls if the connection is encrypted, its engine, between two records in both directions
 */
public record DataSocket(int fd, @Nullable SSLEngine tls) {}
