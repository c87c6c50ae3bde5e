package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.lang.module.ModuleDescriptor.Version;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A run with {@code LAB_IPTABLES=newer} would prove nothing if the proxy found the machine's own tools after all. */
@Tag("packets")
@Tag("newer-iptables")
class NewerIptablesIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final Pattern PROGRAM = Pattern.compile("execve\\(\"([^\"]*/ip6?tables[a-z-]*)\"");
    private static final Pattern EXTENSION = Pattern.compile("\"([^\"]*)/lib(?:xt|ipt|ip6t)_\\w+\\.so\"");

    @Test
    void theProxyRunsOnlyTheNewerProgramsAndExtensions() {
        Path trace = Scratch.folder("trace").resolve("trace");
        Stream<String> strace =
                Stream.of("strace", "--follow-forks", "--seccomp-bpf", "--trace=execve,openat", "--output=" + trace);

        lab.launch(Stream.concat(strace, lab.variant.command(lab.withKubeconfig()).stream())
                .toList());
        lab.awaitReady();

        assertThat(find(PROGRAM, trace))
                .anyMatch(program -> program.endsWith("-restore"))
                .allSatisfy(program ->
                        assertThat(versionOf(program)).as(program).isGreaterThanOrEqualTo(Version.parse("1.8.11")));
        assertThat(find(EXTENSION, trace))
                .singleElement()
                .satisfies(folder -> assertThat(folder).startsWith(Shell.variable("LAB_NEWER_IPTABLES") + "/"));
    }

    private static Version versionOf(String program) {
        return Version.parse(Shell.run(program, "--version").replaceFirst("(?s).* v([\\d.]+).*", "$1"));
    }

    private static List<String> find(Pattern pattern, Path trace) {
        return pattern.matcher(Scratch.read(trace))
                .results()
                .map(match -> match.group(1))
                .distinct()
                .toList();
    }
}
