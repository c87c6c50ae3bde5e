package io.nodeplane.it.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Command lines and config files that a release takes, the current build takes too. No proxy runs here. */
@Tag("daemon")
class CommandLineUpgradeIT {
    /** The names at the start of a line of help. A description is indented much further. */
    private static final Pattern FLAG_IN_HELP = Pattern.compile("(?m)(?<=^  )-\\w\\b|(?<=^ {6}|^  -\\w, )--[\\w-]+");

    private static final Pattern SUBCOMMAND_IN_HELP = Pattern.compile("(?m)(?<=^  )[a-z][a-z-]*(?=  )");
    private static final Pattern ANY_FLAG = Pattern.compile("--[\\w-]+");

    /** A build writes these fields only when they are set. */
    private static final String FIELDS_WITHOUT_DEFAULTS = """
            apiVersion: kubeproxy.config.k8s.io/v1alpha1
            kind: KubeProxyConfiguration
            featureGates: {AllBeta: true}
            windowsRunAsService: true
            logging:
              vmodule: [{filePattern: proxier, verbosity: 1}]
              options: {text: {splitStream: true}, json: {splitStream: true}}
            """;

    @ParameterizedTest
    @MethodSource(Build.RELEASES)
    void everyFlagAndSubcommandIsStillOffered(Build release) {
        List<String> candidates = new Constants(release).flags();

        Surface released = commandLineOf(release, candidates);

        assertThat(released.items())
                .contains("flag --proxy-mode", "flag -v", "flag --healthz-port", "subcommand render: flag --filename")
                .doesNotContain("flag --noflush");
        released.assertStillOfferedBy(commandLineOf(Build.current(), candidates));
    }

    @ParameterizedTest
    @MethodSource(Build.RELEASES)
    void everyFieldOfTheProxysConfigIsStillRead(Build release) {
        String everyField = rewrite(release, FIELDS_WITHOUT_DEFAULTS);
        Surface released = new Surface();
        released.addFields("config", everyField);

        Surface current = new Surface();
        current.addFields("config", rewrite(Build.current(), everyField));

        assertThat(released.items()).contains("config: field .ipvs.scheduler", "config: field .featureGates");
        released.assertStillOfferedBy(current);
    }

    @ParameterizedTest
    @MethodSource(Build.RELEASES)
    void renderAndDoctorStillPrintEveryJsonField(Build release) {
        Surface released = jsonOutputOf(release);

        assertThat(released.items()).contains("render: field .families.lines", "doctor: field .findings");
        released.assertStillOfferedBy(jsonOutputOf(Build.current()));
    }

    private static Surface commandLineOf(Build build, List<String> candidates) {
        Surface surface = new Surface();
        String help = run(build, "--help").orThrow();
        List<String> listed = find(FLAG_IN_HELP, help);
        List<String> unlisted =
                candidates.stream().filter(flag -> !listed.contains(flag)).toList();
        Stream.concat(listed.stream(), knownAmong(build, unlisted).stream())
                .forEach(flag -> surface.add("flag " + flag));
        for (String subcommand : find(SUBCOMMAND_IN_HELP, help)) {
            find(FLAG_IN_HELP, run(build, subcommand, "--help").orThrow())
                    .forEach(flag -> surface.add("subcommand " + subcommand + ": flag " + flag));
        }
        return surface;
    }

    /**
     * With {@code --version} a build only parses its flags, and names the first that it cannot take. Zero is a valid
     * switch, number, duration and text, so few runs are needed.
     */
    private static List<String> knownAmong(Build build, List<String> flags) {
        List<String> known = new ArrayList<>(flags);
        List<String> untried = new ArrayList<>(flags);
        while (true) {
            Shell.Result result = run(
                    build,
                    Stream.concat(untried.stream().map(flag -> flag + "=0"), Stream.of("--version"))
                            .toArray(String[]::new));
            if (result.status() == 0) {
                return known;
            }
            String blamed = find(ANY_FLAG, result.output()).stream()
                    .filter(untried::contains)
                    .findFirst()
                    .orElseThrow(() -> new AssertionError(build + " blames none of the flags: " + result.output()));
            untried.remove(blamed);
            if (result.output().contains("unknown flag")) {
                known.remove(blamed);
            }
        }
    }

    /** Has a build read a config file, and returns what it writes back. */
    private static String rewrite(Build build, String config) {
        Path file = Scratch.write(Scratch.folder("config").resolve("config.yaml"), config);
        Path written = file.resolveSibling("written.yaml");
        assertThat(run(build, "--config=" + file, "--write-config-to=" + written)
                        .orThrow())
                .as("the log of %s", build)
                .doesNotContain("unknown field");
        return Scratch.read(written);
    }

    private static Surface jsonOutputOf(Build build) {
        Surface surface = new Surface();
        surface.addFields(
                "render",
                run(build, "render", "--filename=examples/web.yaml", "--output=json")
                        .orThrow());
        // Its exit status depends on the machine.
        surface.addFields(
                "doctor",
                run(build, "doctor", "--services-dir=" + Scratch.folder("services"), "--output=json")
                        .output());
        return surface;
    }

    private static Shell.Result run(Build build, String... arguments) {
        Shell.variable("NODEPLANE_SEALED");
        return Shell.attempt(
                Stream.concat(Stream.of(build.launcher().toString()), Stream.of(arguments))
                        .toList(),
                "");
    }

    private static List<String> find(Pattern pattern, String text) {
        return pattern.matcher(text).results().map(MatchResult::group).toList();
    }
}
