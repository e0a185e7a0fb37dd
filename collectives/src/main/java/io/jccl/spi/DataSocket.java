package io.jccl.spi;

import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * A TCP connection on which both ends have proved the communicator's secret. {@link
 * Pairing#openSocket} opens it, and the transport must close it.
 *
 * @param fd the socket's file descriptor, in non-blocking mode, for system calls
 * @param tls the TLS engine if the connection is encrypted. It stands between two records in both
 *     directions, and the transport must pass all bytes through it.
 */
public record DataSocket(int fd, @Nullable SSLEngine tls) {}
