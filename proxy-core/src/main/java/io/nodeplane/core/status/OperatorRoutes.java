package io.nodeplane.core.status;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.core.explain.EndpointDiagnosis;
import io.nodeplane.core.explain.ExplainQuery;
import io.nodeplane.core.explain.Explainer;
import io.nodeplane.core.explain.Explanation;
import io.nodeplane.core.explain.UnanswerableException;
import io.nodeplane.core.source.Source;
import io.nodeplane.http.Handler;
import io.nodeplane.http.HttpReply;
import io.nodeplane.http.HttpRequestHead;
import io.nodeplane.http.Response;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import tools.jackson.databind.json.JsonMapper;

/**
 * The routes behind {@code status} and {@code explain}. They show every Service and make the proxy start processes, so
 * they answer on loopback only, wherever the port is bound.
 */
public final class OperatorRoutes {
    public static final String STATUS = "/nodeplane/status";

    /** The query is the question, URL-encoded. */
    public static final String EXPLAIN = "/nodeplane/explain";

    /**
     * The HTTP status for a query that matches nothing. Not 404, which any other program on the port would return too.
     */
    public static final int UNANSWERABLE = 422;

    /** Where the subcommands look, in this order. */
    public static final List<InetAddress> LOOPBACK =
            List.of(InetAddress.ofLiteral("127.0.0.1"), InetAddress.ofLiteral("::1"));

    /** How long to wait before comparing again, so that a pending change can reach the kernel. */
    private static final Duration SECOND_LOOK = Duration.ofSeconds(1);

    /** The body of {@link #EXPLAIN}. */
    public record Explanations(List<Explanation> services) {}

    private final StatusReader status;
    private final Explainer explainer;
    private final Source source;
    private final Semaphore oneAtATime = new Semaphore(1, true);

    public OperatorRoutes(StatusReader status, Explainer explainer, Source source) {
        this.source = source;
        this.status = status;
        this.explainer = explainer;
    }

    /** Serves these routes, and passes every other path to {@code others}. */
    public Handler before(Handler others) {
        return request -> {
            String path = request.path();
            if (!STATUS.equals(path) && !EXPLAIN.equals(path)) {
                return others.handle(request);
            }
            if (!isOnLoopback(request)) {
                return Response.text(403, "this route answers on loopback only\n");
            }
            return new HttpReply.Deferred(
                    () -> path.equals(STATUS) ? json(status.read()) : explain(request.rawQuery()));
        };
    }

    /** With route_localnet set, a neighbour's packet can be addressed to loopback, so both ends count. */
    private static boolean isOnLoopback(HttpRequestHead request) {
        return request.remote().getAddress().isLoopbackAddress()
                && request.local().getAddress().isLoopbackAddress();
    }

    private Response explain(String query) throws InterruptedException {
        try {
            ExplainQuery question = ExplainQuery.parse(URLDecoder.decode(query, UTF_8));
            List<Explanation> answer = answer(question);
            if (answer.stream().anyMatch(Explanation::kernelDiffers)) {
                Thread.sleep(SECOND_LOOK);
                answer = answer(question);
            }
            return json(new Explanations(answer));
        } catch (UnanswerableException | IllegalArgumentException | UncheckedIOException e) {
            return Response.text(UNANSWERABLE, String.valueOf(e.getMessage()));
        }
    }

    /** Limits concurrent queries: any user of the node may ask, and must not be able to start hundreds of processes. */
    private List<Explanation> answer(ExplainQuery question) throws UnanswerableException, InterruptedException {
        oneAtATime.acquire();
        try {
            List<Explanation> diagnosed = new ArrayList<>();
            for (Explanation plain : explainer.answer(question)) {
                diagnosed.add(EndpointDiagnosis.of(plain, source.describe(EndpointDiagnosis.nameOf(plain))));
            }
            return diagnosed;
        } finally {
            oneAtATime.release();
        }
    }

    private static Response json(Record body) {
        return Response.json(200, JsonMapper.shared().writeValueAsString(body));
    }
}
