package io.jccl.spi;

import java.util.function.IntSupplier;

/**
 * Memory on a GPU that a {@link GpuLink} is offered.
 *
 * @param gpu names the GPU in messages
 * @param busId the GPU's PCI address
 * @param dmaBuf makes a dma-buf descriptor for the memory, which the caller closes, or gives -1
 */
public record GpuMemory(String gpu, String busId, long address, long bytes, IntSupplier dmaBuf) {}
