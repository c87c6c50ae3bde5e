package io.nodeplane.bench.compare;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.nodeplane.bench.Workload;
import io.nodeplane.lab.Wait;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.UUID;
import java.util.stream.IntStream;

/** Puts Services straight into the lab's etcd, which the API server then serves as if it had stored them itself. */
final class EtcdLoader {
    private static final URI TRANSACTIONS = URI.create("http://127.0.0.1:2379/v3/kv/txn");

    /** Of three keys each; etcd takes 128 in a transaction. */
    private static final int SERVICES_AT_ONCE = 40;

    /** The API server's cache must not fall so far behind that it starts over. */
    private static final int CATCH_UP_EVERY = 25;

    private EtcdLoader() {}

    static void create(Api api, int from, int to) {
        try (HttpClient http = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .proxy(HttpClient.Builder.NO_PROXY)
                .build()) {
            for (int first = from, batch = 1; first < to; first += SERVICES_AT_ONCE, batch++) {
                int end = Math.min(to, first + SERVICES_AT_ONCE);
                commit(
                        http,
                        IntStream.range(first, end).mapToObj(EtcdLoader::puts).collect(joining(",")));
                if (end == to || batch % CATCH_UP_EVERY == 0) {
                    Wait.until(
                            () -> "the API server to see what etcd holds",
                            Duration.ofMinutes(2),
                            () -> api.hasSlice(end - 1));
                }
            }
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException("cannot write to the lab's etcd", e);
        }
    }

    private static void commit(HttpClient http, String puts) throws IOException, InterruptedException {
        HttpResponse<String> response = http.send(
                HttpRequest.newBuilder(TRANSACTIONS)
                        .POST(HttpRequest.BodyPublishers.ofString("{\"success\":[" + puts + "]}"))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        if (response.statusCode() != 200) {
            throw new IOException(response.body());
        }
    }

    private static String puts(int service) {
        return String.join(
                ",",
                put("ipaddresses/" + Workload.clusterIp(service), ipAddress(service)),
                put("services/specs/default/" + Workload.serviceName(service), Workload.servedService(service)),
                put(
                        "endpointslices/default/" + Workload.sliceName(service),
                        Workload.servedSlice(service, Workload.firstPods(service))));
    }

    /** Without it, the API server would set about repairing its record of allocated addresses. */
    private static String ipAddress(int service) {
        return """
                {"kind":"IPAddress","apiVersion":"networking.k8s.io/v1","metadata":{"name":"%s","uid":"%s",\
                "creationTimestamp":"%s","labels":{"ipaddress.kubernetes.io/ip-family":"IPv4",\
                "ipaddress.kubernetes.io/managed-by":"ipallocator.k8s.io"}},\
                "spec":{"parentRef":{"group":"","resource":"services","namespace":"default","name":"%s"}}}""".formatted(
                        Workload.clusterIp(service), UUID.randomUUID(), Instant.now(), Workload.serviceName(service));
    }

    private static String put(String key, String value) {
        Base64.Encoder base64 = Base64.getEncoder();
        return "{\"requestPut\":{\"key\":\"%s\",\"value\":\"%s\"}}"
                .formatted(
                        base64.encodeToString(("/registry/" + key).getBytes(UTF_8)),
                        base64.encodeToString(value.getBytes(UTF_8)));
    }
}
