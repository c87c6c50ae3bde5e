/** gRPC clients and servers, with grpc-java, for code that blocks and handles checked exceptions. */
@NullMarked
package io.nodeplane.cri.grpc;

import org.jspecify.annotations.NullMarked;
