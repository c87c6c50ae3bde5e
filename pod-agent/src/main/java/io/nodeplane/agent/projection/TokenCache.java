package io.nodeplane.agent.projection;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ServiceAccountTokenProjection;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestStatus;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.agent.time.Times;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One pod's service account tokens. Each is renewed at 80% of its life or after a day, and kept if that fails. */
public final class TokenCache {
    private static final Logger log = LoggerFactory.getLogger(TokenCache.class);
    private static final Duration LONGEST_USE = Duration.ofDays(1);
    private static final Duration RETRY = Duration.ofSeconds(10);

    public record Token(String text, Instant renewal, Instant expiry) {}

    private final Optional<ApiClient> api;
    private final InstantSource clock;
    private final Map<ServiceAccountTokenProjection, Token> tokens = new HashMap<>();

    public TokenCache(Optional<ApiClient> api, InstantSource clock) {
        this.clock = clock;
        this.api = api;
    }

    public Token get(NodePod pod, ServiceAccountTokenProjection source) throws IOException, InterruptedException {
        Token token = tokens.get(source);
        if (token == null || !token.renewal().isAfter(clock.instant())) {
            try {
                token = request(pod, source);
            } catch (IOException e) {
                if (token == null || token.expiry().isBefore(clock.instant())) {
                    tokens.remove(source);
                    throw new IOException("failed to fetch token: " + e.getMessage(), e);
                }
                log.debug("Pod {} keeps its token for now: {}", pod, e.getMessage());
                token = new Token(token.text(), clock.instant().plus(RETRY), token.expiry());
            }
            tokens.put(source, token);
        }
        return token;
    }

    public Duration untilRenewal() {
        return tokens.values().stream()
                .map(token -> Duration.between(clock.instant(), token.renewal()))
                .reduce(Loop.WHEN_WOKEN, Times::min);
    }

    private Token request(NodePod pod, ServiceAccountTokenProjection source) throws IOException, InterruptedException {
        TokenRequestStatus granted = Requests.requestToken(
                api.orElseThrow(), pod, requireNonNullElse(source.getAudience(), ""), source.getExpirationSeconds());
        Instant now = clock.instant();
        Instant expiry = Times.parse(granted.getExpirationTimestamp());
        Duration use = Times.min(
                LONGEST_USE, Duration.between(now, expiry).multipliedBy(4).dividedBy(5));
        return new Token(granted.getToken(), now.plus(Times.max(use, RETRY)), expiry);
    }
}
