package io.nodeplane.agent.server;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import io.fabric8.kubernetes.api.model.authentication.TokenReview;
import io.fabric8.kubernetes.api.model.authentication.TokenReviewSpec;
import io.fabric8.kubernetes.api.model.authentication.TokenReviewStatus;
import io.fabric8.kubernetes.api.model.authentication.UserInfo;
import io.fabric8.kubernetes.api.model.authorization.v1.ResourceAttributes;
import io.fabric8.kubernetes.api.model.authorization.v1.SubjectAccessReview;
import io.fabric8.kubernetes.api.model.authorization.v1.SubjectAccessReviewSpec;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Authenticates and authorizes each request through the API server, and caches the answers for a while. */
final class AuthFilter {
    private static final int MOST_REMEMBERED = 1024;

    /** The result of a TokenReview. The user is empty if the token is not valid. */
    private record Bearer(Optional<UserInfo> user) {}

    private record Question(UserInfo user, String verb, String subresource) {}

    private final AgentSettings.Serving settings;
    private final String nodeName;
    private final Optional<ApiClient> api;
    private final Optional<ClientAuthority> authority;
    private final Cache<String, Bearer> tokens;
    private final Cache<Question, Boolean> answers;

    AuthFilter(AgentSettings.Serving settings, String nodeName, Optional<ApiClient> api) throws IOException {
        this.settings = settings;
        this.nodeName = nodeName;
        this.api = api;
        authority = settings.clientAuthority().isPresent()
                ? Optional.of(new ClientAuthority(settings.clientAuthority().get()))
                : Optional.empty();
        tokens = Caffeine.newBuilder()
                .maximumSize(MOST_REMEMBERED)
                .executor(Runnable::run)
                .expireAfterWrite(settings.tokenLifetime().orElse(Duration.ZERO))
                .build();
        answers = Caffeine.newBuilder()
                .maximumSize(MOST_REMEMBERED)
                .executor(Runnable::run)
                .expireAfter(Expiry.<Question, Boolean>writing(
                        (_, allowed) -> allowed ? settings.allowedLifetime() : settings.deniedLifetime()))
                .build();
    }

    void check(Exchange exchange) throws IOException, InterruptedException {
        UserInfo user = identify(exchange).orElseThrow(() -> new HttpError(401, "Unauthorized"));
        if (!settings.reviewAccess()) {
            return;
        }
        String route = exchange.segments().stream().findFirst().orElse("");
        List<String> subresources = switch (route) {
            case "stats", "metrics" -> List.of(route);
            case "pods", "healthz", "configz" -> List.of(route, "proxy");
            case "logs" -> List.of("log");
            case "runningpods" -> List.of("pods", "proxy");
            default -> List.of("proxy");
        };
        // A WebSocket comes as a GET, which would turn the right to read into a shell.
        boolean reads = exchange.method().equals(HttpMethod.GET) && !PodRoutes.STREAMS.contains(route);
        String verb = reads ? "get" : "create";
        for (String subresource : subresources) {
            if (allows(new Question(user, verb, subresource))) {
                return;
            }
        }
        throw new HttpError(
                403,
                "Forbidden (user=%s, verb=%s, resource=nodes, subresource(s)=%s)"
                        .formatted(user.getUsername(), verb, subresources));
    }

    private Optional<UserInfo> identify(Exchange exchange) throws IOException, InterruptedException {
        List<X509Certificate> chain = exchange.clientChain();
        Optional<UserInfo> certified = authority.flatMap(each -> each.identify(chain));
        String header = exchange.headers().get(HttpHeaderNames.AUTHORIZATION, "");
        if (certified.isPresent()) {
            return certified;
        }
        if (header.regionMatches(true, 0, "Bearer ", 0, "Bearer ".length())
                && settings.tokenLifetime().isPresent()
                && api.isPresent()) {
            return review(header.substring("Bearer ".length()).strip());
        }
        UserInfo anonymous = new UserInfo();
        anonymous.setUsername("system:anonymous");
        anonymous.setGroups(List.of("system:unauthenticated"));
        return Optional.of(anonymous).filter(_ -> settings.anonymous() && chain.isEmpty());
    }

    private Optional<UserInfo> review(String token) throws IOException, InterruptedException {
        if (token.isEmpty()) {
            return Optional.empty();
        }
        Bearer known = tokens.getIfPresent(token);
        if (known != null) {
            return known.user();
        }
        TokenReview review = new TokenReview();
        review.setSpec(new TokenReviewSpec(List.of(), token));
        TokenReviewStatus status = api.orElseThrow()
                .post("/apis/authentication.k8s.io/v1/tokenreviews", review, TokenReview.class)
                .getStatus();
        Optional<UserInfo> user =
                Boolean.TRUE.equals(status.getAuthenticated()) ? Optional.of(status.getUser()) : Optional.empty();
        tokens.put(token, new Bearer(user));
        return user;
    }

    private boolean allows(Question question) throws IOException, InterruptedException {
        Boolean known = answers.getIfPresent(question);
        if (known != null || api.isEmpty()) {
            return Boolean.TRUE.equals(known);
        }
        ResourceAttributes resource = new ResourceAttributes();
        resource.setVersion("v1");
        resource.setResource("nodes");
        resource.setName(nodeName);
        resource.setSubresource(question.subresource());
        resource.setVerb(question.verb());
        UserInfo user = question.user();
        SubjectAccessReview review = new SubjectAccessReview();
        review.setSpec(new SubjectAccessReviewSpec(
                user.getExtra(), user.getGroups(), null, resource, user.getUid(), user.getUsername()));
        boolean allowed = Boolean.TRUE.equals(api.get()
                .post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review, SubjectAccessReview.class)
                .getStatus()
                .getAllowed());
        answers.put(question, allowed);
        return allowed;
    }
}
