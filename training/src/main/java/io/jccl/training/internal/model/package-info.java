/** Internal: the interfaces that a deep learning framework implements to be trained. */
@NullMarked
package io.jccl.training.internal.model;

import org.jspecify.annotations.NullMarked;
