package io.jccl.spi;

import java.util.function.IntSupplier;

/**
 * Memory on a GPU that a {@link GpuLink} is offered.
 *
 * @param gpu names the GPU in messages
 * @param busId the GPU's PCI address
 * @param address where the memory starts, in the GPU's address space
 * @param bytes the size of the memory
 * @param dmaBuf exports the memory as a Linux dma-buf. It gives a file descriptor, which the
 *     transport must close, or -1 if the GPU cannot export it.
 */
public record GpuMemory(String gpu, String busId, long address, long bytes, IntSupplier dmaBuf) {}
