package io.nodeplane.agent.cri;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.util.Locale;
import java.util.stream.Stream;

/** A call that failed. The message is the one that a kubelet would put in a status or an Event. */
public final class RpcException extends IOException {
    private final RpcStatus.Code code;
    private final String description;

    RpcException(RpcStatus status) {
        super("rpc error: code = " + goName(status.code()) + " desc = " + status.message());
        this.code = status.code();
        this.description = status.message();
    }

    boolean timedOut() {
        return code == RpcStatus.Code.DEADLINE_EXCEEDED;
    }

    boolean notFound() {
        return code == RpcStatus.Code.NOT_FOUND;
    }

    RpcStatus status() {
        return new RpcStatus(code, description);
    }

    private static String goName(RpcStatus.Code code) {
        return Stream.of(code.name().split("_", -1))
                .map(word -> word.charAt(0) + word.substring(1).toLowerCase(Locale.ROOT))
                .collect(joining());
    }
}
