package io.nodeplane.cri.grpc;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.grpc.Status;
import java.io.IOException;
import java.util.Locale;
import java.util.stream.Stream;

/** A call that failed. The message is the one that a kubelet would put in a status or an Event. */
public final class RpcException extends IOException {
    private final Status.Code code;

    RpcException(Status status) {
        super("rpc error: code = " + goName(status.getCode()) + " desc = " + describe(status), status.getCause());
        this.code = status.getCode();
    }

    public boolean is(Status.Code other) {
        return code == other;
    }

    /** Whether the server may have done what was asked, or may still do it. */
    public boolean leavesOutcomeUnknown() {
        return switch (code) {
            case CANCELLED, DEADLINE_EXCEEDED, UNAVAILABLE, RESOURCE_EXHAUSTED, ABORTED -> true;
            default -> false;
        };
    }

    private static String describe(Status status) {
        String description = requireNonNullElse(status.getDescription(), "");
        if (status.getCode() == Status.Code.DEADLINE_EXCEEDED && description.contains("deadline exceeded after")) {
            return "context deadline exceeded";
        }
        // The description of a failed connection is only "io exception".
        Throwable cause = status.getCause();
        return cause != null && cause.getMessage() != null ? cause.getMessage() : description;
    }

    private static String goName(Status.Code code) {
        return Stream.of(code.name().split("_", -1))
                .map(word -> word.charAt(0) + word.substring(1).toLowerCase(Locale.ROOT))
                .collect(joining());
    }
}
