/**
 * Internal: turns users' objects into bytes and back. Java serialization copies all that it can.
 * The <em>plain</em> objects, those that are not {@code Serializable}, are copied by reflection or
 * by Kryo.
 */
@NullMarked
package io.jccl.transports.objects;

import org.jspecify.annotations.NullMarked;
