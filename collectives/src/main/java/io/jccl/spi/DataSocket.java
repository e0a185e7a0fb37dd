package io.jccl.spi;

import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * A TCP connection whose ends have both proved that they know the communicator's secret. {@link
 * Pairing#openSocket} opens it, and the transport must close it.
 *
 * @param fd the socket's file descriptor, in non-blocking mode, for system calls
 * @param tls the TLS engine if the connection is encrypted. No TLS record is partly read or written
 *     when the transport gets the engine, and all further bytes must pass through it.
 */
public record DataSocket(int fd, @Nullable SSLEngine tls) {}
