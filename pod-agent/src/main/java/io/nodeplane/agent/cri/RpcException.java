package io.nodeplane.agent.cri;

import static java.util.stream.Collectors.joining;

import io.grpc.Status;
import java.io.IOException;
import java.util.Locale;
import java.util.stream.Stream;

/** A call that failed. The message is the one that a kubelet would put in a status or an Event. */
public final class RpcException extends IOException {
    private final Status.Code code;

    RpcException(Status status) {
        super("rpc error: code = " + goName(status.getCode()) + " desc = " + describe(status));
        this.code = status.getCode();
    }

    public boolean timedOut() {
        return code == Status.Code.DEADLINE_EXCEEDED;
    }

    public boolean notFound() {
        return code == Status.Code.NOT_FOUND;
    }

    private static String describe(Status status) {
        Throwable cause = status.getCause();
        return cause != null && cause.getMessage() != null
                ? cause.getMessage()
                : String.valueOf(status.getDescription());
    }

    private static String goName(Status.Code code) {
        return Stream.of(code.name().split("_", -1))
                .map(word -> word.charAt(0) + word.substring(1).toLowerCase(Locale.ROOT))
                .collect(joining());
    }
}
