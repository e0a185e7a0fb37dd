/**
 * Internal: the rendezvous, at which ranks find each other, and the control connections between
 * them, on Netty.
 */
@NullMarked
package io.jccl.transports.bootstrap;

import org.jspecify.annotations.NullMarked;
