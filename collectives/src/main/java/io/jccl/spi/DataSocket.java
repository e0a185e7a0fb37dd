package io.jccl.spi;

import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * A TCP connection on which both ends have proved the communicator's secret. Its taker must close
 * it.
 *
 * @param fd the descriptor of the socket, which does not block
 * @param tls the TLS engine if the connection is encrypted. It stands between two records in both
 *     directions, and the taker must pass all bytes through it.
 */
public record DataSocket(int fd, @Nullable SSLEngine tls) {}
