package io.nodeplane.it.node;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Authority;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.LabNode;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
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

    /** The status of a GET of each path. One curl asks for them all. */
    Map<String, Integer> statuses(Collection<String> paths) {
        String requests = paths.stream()
                .map(path -> "url = \"" + url(path) + "\"\noutput = /dev/null\n")
                .collect(joining());
        Path list = Scratch.write(Scratch.folder("curl").resolve("requests"), requests);
        return curl(List.of("--config", list.toString(), "--write-out", "%{url} %{http_code}\\n"))
                .orThrow()
                .lines()
                .map(line -> line.substring(url("").length()).split(" ", -1))
                .collect(toMap(words -> words[0], words -> Integer.parseInt(words[1])));
    }

    /** Fails by an assertion, which can be waited out: a runtime's statistics may fail while a container goes. */
    String get(String path) {
        Shell.Result answer = curl(path, "--fail-with-body", "--show-error");
        assertThat(answer.status()).as("GET %s: %s", path, answer.output()).isZero();
        return answer.output();
    }

    private Shell.Result curl(String path, String... flags) {
        return curl(Stream.concat(Stream.of(url(path)), Stream.of(flags)).toList());
    }

    private String url(String path) {
        return "https://" + node.machine().address() + ":10250" + path;
    }

    private Shell.Result curl(List<String> arguments) {
        Stream<String> usual = Stream.of("curl", "--silent", "--insecure", "--noproxy", "*", "--max-time", "60");
        return Shell.attempt(
                Stream.of(usual, curlFlags.stream(), arguments.stream())
                        .flatMap(words -> words)
                        .toList(),
                "");
    }
}
