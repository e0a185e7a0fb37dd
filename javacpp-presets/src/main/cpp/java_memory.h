// Converts between addresses and Java's arrays and buffers. Arrays are copied by region and never
// pinned. A pinned array holds off the collector, and on Java 17 that can end in an
// OutOfMemoryError on any other thread of the executor.
#pragma once

#include <jni.h>

#include <cstdint>

namespace jccl {

// `kind` is the position in: byte[], short[], int[], long[], float[], double[].
#define JCCL_ARRAY_REGION(verb)                                                                    \
  switch (kind) {                                                                                  \
    case 0: return env->verb##ByteArrayRegion((jbyteArray)array, index, count, (jbyte*)at);        \
    case 1: return env->verb##ShortArrayRegion((jshortArray)array, index, count, (jshort*)at);     \
    case 2: return env->verb##IntArrayRegion((jintArray)array, index, count, (jint*)at);           \
    case 3: return env->verb##LongArrayRegion((jlongArray)array, index, count, (jlong*)at);        \
    case 4: return env->verb##FloatArrayRegion((jfloatArray)array, index, count, (jfloat*)at);     \
    default: return env->verb##DoubleArrayRegion((jdoubleArray)array, index, count, (jdouble*)at); \
  }

inline void readArray(JNIEnv* env, jclass, jobject array, int kind, int index, int count,
                      int64_t at) {
  JCCL_ARRAY_REGION(Get)
}

inline void writeArray(JNIEnv* env, jclass, jobject array, int kind, int index, int count,
                       int64_t at) {
  JCCL_ARRAY_REGION(Set)
}

inline int64_t addressOf(JNIEnv* env, jclass, jobject directBuffer) {
  return (int64_t)env->GetDirectBufferAddress(directBuffer);
}

inline jobject newDirectBuffer(JNIEnv* env, jclass, int64_t address, int bytes) {
  return env->NewDirectByteBuffer((void*)address, bytes);
}

}  // namespace jccl
