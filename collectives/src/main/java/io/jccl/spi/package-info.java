/**
 * What a transport or a launcher implements to work with JCCL. JCCL's own transports use nothing
 * else of the core.
 *
 * <p>A <em>transport</em> implements {@link io.jccl.spi.Transport} and {@link io.jccl.spi.Link}.
 * JCCL gives it a {@link io.jccl.spi.TransportContext} for the communicator, and a {@link
 * io.jccl.spi.Pairing} for each link to open. Three abilities are optional: {@link
 * io.jccl.spi.GpuLink}, {@link io.jccl.spi.LineCarrier} and {@link io.jccl.spi.ReducingNetwork}.
 *
 * <p>A <em>launcher</em>, the system that starts the ranks, implements {@link
 * io.jccl.spi.Launcher}, and {@link io.jccl.spi.CommunicatorListener} if it wants metrics.
 */
@NullMarked
package io.jccl.spi;

import org.jspecify.annotations.NullMarked;
