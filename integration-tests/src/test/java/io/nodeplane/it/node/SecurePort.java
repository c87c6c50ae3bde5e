package io.nodeplane.it.node;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Authority;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.LabNode;
import java.util.List;
import java.util.stream.Stream;

/** A caller of a node's TLS port, 10250. */
record SecurePort(LabNode node, List<String> curlFlags) {
    static SecurePort anonymous(LabNode node) {
        return new SecurePort(node, List.of());
    }

    static SecurePort withToken(LabNode node, String token) {
        return new SecurePort(node, List.of("--oauth2-bearer", token));
    }

    static SecurePort asAdmin(LabNode node) {
        return withToken(node, "admin-token");
    }

    static SecurePort withCertificate(LabNode node, Authority.Identity identity) {
        return new SecurePort(
                node,
                List.of(
                        "--cert",
                        identity.certificate().toString(),
                        "--key",
                        identity.key().toString()));
    }

    /** Zero if there was no answer. */
    int status(String method, String path) {
        return Integer.parseInt(curl(path, "--request", method, "--output", "/dev/null", "--write-out", "%{http_code}")
                .output());
    }

    int status(String path) {
        return status("GET", path);
    }

    /** Fails by an assertion, which can be waited out: a runtime's statistics may fail while a container goes. */
    String get(String path) {
        Shell.Result answer = curl(path, "--fail-with-body", "--show-error");
        assertThat(answer.status()).as("GET %s: %s", path, answer.output()).isZero();
        return answer.output();
    }

    private Shell.Result curl(String path, String... flags) {
        String url = "https://" + node.machine().address() + ":10250" + path;
        Stream<String> usual = Stream.of("curl", "--silent", "--insecure", "--noproxy", "*", "--max-time", "60", url);
        return Shell.attempt(
                Stream.of(usual, curlFlags.stream(), Stream.of(flags))
                        .flatMap(words -> words)
                        .toList(),
                "");
    }
}
