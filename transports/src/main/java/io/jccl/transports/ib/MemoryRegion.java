package io.jccl.transports.ib;

/** Registered memory, with the keys by which this adapter and a peer's may use it. */
record MemoryRegion(long handle, int localKey, int remoteKey) {}
