/**
 * Internal: users' objects as bytes. Java serialization copies all that it can, and Kryo supplies
 * what it cannot, which are the <em>plain</em> objects: those that are not {@code Serializable}.
 */
@NullMarked
package io.jccl.transports.objects;

import org.jspecify.annotations.NullMarked;
