package io.nodeplane.agent.cri;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.codec.http2.Http2Headers;
import java.net.URLDecoder;
import java.util.Objects;

/** How a gRPC call has ended. */
record RpcStatus(Code code, String message) {
    static final RpcStatus OK = new RpcStatus(Code.OK, "");
    static final RpcStatus TIMED_OUT = new RpcStatus(Code.DEADLINE_EXCEEDED, "context deadline exceeded");

    /** In the order of their numbers on the wire. */
    enum Code {
        OK,
        CANCELLED,
        UNKNOWN,
        INVALID_ARGUMENT,
        DEADLINE_EXCEEDED,
        NOT_FOUND,
        ALREADY_EXISTS,
        PERMISSION_DENIED,
        RESOURCE_EXHAUSTED,
        FAILED_PRECONDITION,
        ABORTED,
        OUT_OF_RANGE,
        UNIMPLEMENTED,
        INTERNAL,
        UNAVAILABLE,
        DATA_LOSS,
        UNAUTHENTICATED
    }

    static RpcStatus unavailable(Throwable cause) {
        return new RpcStatus(Code.UNAVAILABLE, Objects.requireNonNullElse(cause.getMessage(), cause.toString()));
    }

    static RpcStatus of(Http2Headers trailers) {
        int number = trailers.getInt("grpc-status", -1);
        Code[] codes = Code.values();
        return number < 0 || number >= codes.length
                ? new RpcStatus(Code.UNKNOWN, "the reply has no known gRPC status")
                : new RpcStatus(
                        codes[number], decode(trailers.get("grpc-message", "").toString()));
    }

    private static String decode(String percentEncoded) {
        try {
            return URLDecoder.decode(percentEncoded.replace("+", "%2B"), UTF_8);
        } catch (IllegalArgumentException _) {
            return percentEncoded;
        }
    }
}
