package io.nodeplane.kube.client;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.kube.proto.Meta;
import java.io.IOException;
import java.time.Duration;
import okhttp3.Response;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** An answer of the API server that is not a success, or the error with which it has ended a watch. */
public final class ApiException extends IOException {
    private static final long LARGEST_STATUS = 64 << 10;
    private static final Duration LONGEST_RETRY_AFTER = Duration.ofMinutes(1);

    private final int status;
    private final Duration retryAfter;

    private ApiException(int status, String message, long retryAfterSeconds) {
        super(message.isEmpty() ? "HTTP " + status : message);
        this.status = status;
        this.retryAfter = Duration.ofSeconds(Math.clamp(retryAfterSeconds, 0, LONGEST_RETRY_AFTER.toSeconds()));
    }

    /** From a {@code Status} in JSON. */
    public static ApiException of(JsonNode status) {
        return new ApiException(
                status.path("code").asInt(0),
                status.path("message").asString(""),
                status.at("/details/retryAfterSeconds").asInt(0));
    }

    public static ApiException of(Meta.Status status) {
        return new ApiException(
                status.getCode(), status.getMessage(), status.getDetails().getRetryAfterSeconds());
    }

    static ApiException of(Response response) {
        String seconds = requireNonNullElse(response.header("Retry-After"), "");
        return new ApiException(
                response.code(), messageOf(response), seconds.matches("\\d{1,9}") ? Long.parseLong(seconds) : 0);
    }

    public int status() {
        return status;
    }

    /** How long the server has asked us to stay away. Zero if it has not. */
    public Duration retryAfter() {
        return retryAfter;
    }

    /** The object exists already, or has changed since it was read. */
    public boolean isConflict() {
        return status == 409;
    }

    public boolean isNotFound() {
        return status == 404;
    }

    /** The server cannot answer now, whatever it is asked. */
    public boolean isOutage() {
        return status >= 500 || status == 429;
    }

    /** Whether asking again could not help, even with a new credential. */
    public boolean isFinal() {
        return status >= 400 && status != 401 && !isOutage();
    }

    /** Empty if the body is not a {@code Status}, as that of a load balancer's refusal is not. */
    private static String messageOf(Response response) {
        try {
            byte[] body = response.peekBody(LARGEST_STATUS).bytes();
            return Envelopes.isProtobuf(response.header("Content-Type"))
                    ? Meta.Status.parseFrom(Envelopes.open(body)).getMessage()
                    : JsonMapper.shared().readTree(body).path("message").asString("");
        } catch (IOException | JacksonException _) {
            return "";
        }
    }
}
