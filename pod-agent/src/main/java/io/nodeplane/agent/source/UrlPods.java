package io.nodeplane.agent.source;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Static pods from a URL. An empty body means none, and a failure keeps the last ones. */
public final class UrlPods implements PodSource {
    private static final Logger log = LoggerFactory.getLogger(UrlPods.class);
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int LARGEST_BODY = 10 << 20;

    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .followRedirects(HttpClient.Redirect.NEVER)
            .build();
    private final HttpRequest request;
    private final Duration period;
    private final StaticManifest manifest;
    private final Runnable onChange;
    private volatile Optional<PodSource.Listing> listing = Optional.empty();

    public UrlPods(HttpRequest request, Duration period, StaticManifest manifest, Runnable onChange) {
        this.request = request;
        this.period = period;
        this.manifest = manifest;
        this.onChange = onChange;
    }

    public void start() {
        Loop.every(period, "read the static pods from staticPodURL", () -> {
            if (!Job.within(TIMEOUT, this::fetch)) {
                throw new IOException("no answer in " + TIMEOUT.toSeconds() + " s");
            }
        });
    }

    @Override
    public Optional<PodSource.Listing> listing() {
        return listing;
    }

    private void fetch() throws IOException, InterruptedException {
        HttpResponse<byte[]> response = http.send(
                request, HttpResponse.BodyHandlers.limiting(HttpResponse.BodyHandlers.ofByteArray(), LARGEST_BODY));
        if (response.statusCode() != 200) {
            throw new IOException("it answers with HTTP " + response.statusCode());
        }
        List<String> warnings = new ArrayList<>();
        List<NodePod> pods = manifest.read(YamlFile.read("staticPodURL", response.body()), warnings::add);
        Optional<PodSource.Listing> next = Optional.of(new PodSource.Listing(pods, true));
        if (!next.equals(listing)) {
            warnings.forEach(log::warn);
            listing = next;
            onChange.run();
        }
    }
}
